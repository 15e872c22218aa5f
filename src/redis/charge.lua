#!lua
-- Carries out a batch of requests, each as one step. request.cpp writes the requests and reads the
-- answers, and docs/redis.md describes what is stored. The arithmetic is that of tilegate/limits/.
--
-- The first line makes Redis refuse the whole script on a replica or when it cannot write, so an
-- error in place of answers means that nothing was charged.

local call, pack, unpack_from, format = redis.call, struct.pack, struct.unpack, string.format
local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max

local SPEND, SHADOW, READ, RECORD, REFUND, LEASE = 0, 1, 2, 3, 4, 5
local BUCKET_TAG = 98 -- A bucket's field begins with "b", a quota's with a capital.

-- A counter's value: the second from which it counts nothing, the second until which its owner is
-- throttled, the share of its allowance that the owner has spent; then its state.
local STANDING, BUCKET, QUOTA = '<I4I4f', '<I4I4fddd', '<I4I4fdd'
local STATE_AT, LAST_SECOND = 13, 2 ^ 32 - 1
-- While a part of a quota's count is only lent, its value goes on with that part, and the second
-- from which it counts as spent because its holders must have died.
local LOAN, LOAN_AT, LOAN_SECONDS = '<dd', 29, 5

local EXACT_BELOW = 2 ^ 53
local MAX_TOTAL = 8e15
local TOLERANCE = 60 -- Seconds by which clocks may differ.
local MEAN_MONTH = 2629746

local time = call('TIME')
local redis_clock = time[1] * 1e6 + time[2]

-- The request in hand. `clock` is in microseconds, `second` is its whole seconds, and `wall` is the
-- caller's Unix time, which quotas follow.
local operation, clock, second, wall, bucket_units, quota_units, has_written, has_loans

-- The quotient and remainder of (a * b + c) / divisor, for c < divisor < 2^49. A quotient above
-- 2^53 is only close.
local function multiply_divide(a, b, c, divisor)
  local sum = a * b + c
  if sum < EXACT_BELOW then return floor(sum / divisor), sum % divisor end
  -- Long multiplication in base 8, with each partial result kept as a quotient and a remainder.
  local quotient, remainder = 0, c
  local b_quotient, b_remainder = floor(b / divisor), b % divisor
  while a > 0 do
    local digit = a % 8
    a = (a - digit) / 8
    remainder = remainder + digit * b_remainder
    quotient, remainder = quotient + digit * b_quotient + floor(remainder / divisor), remainder % divisor
    b_remainder = b_remainder * 8
    b_quotient, b_remainder = b_quotient * 8 + floor(b_remainder / divisor), b_remainder % divisor
  end
  return quotient, remainder
end

local function add_to_total(total, units) return max(0, min(total + units, MAX_TOTAL)) end

-- A counter is a table of its state, its limits and `stored`, the value that Redis had, if any. It
-- is `spared` if the request must leave it alone.

local function load_bucket(stored, units, period, burst, overdraft)
  local tokens, fraction, updated, redated = burst, 0, clock, false
  if stored then
    tokens, fraction, updated = unpack_from('<ddd', stored, STATE_AT)
    redated = updated - clock > TOLERANCE * 1e6
    if redated then updated = clock end
    local elapsed = max(clock - updated, 0)
    local whole, rest = multiply_divide(elapsed, units, min(fraction, period - 1), period)
    tokens, fraction, updated = tokens + whole, rest, updated + elapsed
  end
  if operation == REFUND then tokens = tokens + bucket_units end
  if tokens >= burst then tokens, fraction = burst, 0 end
  local bucket = {
    tokens = tokens, fraction = fraction, updated = updated, stored = stored,
    units = units, period = period, burst = burst, ceiling = burst + overdraft,
  }
  if operation == RECORD or operation == REFUND and bucket_units == 0 then bucket.spared = true end
  return bucket, redated
end

-- Only expiry and eviction use this, so it need not be exact.
local function seconds_until(bucket, tokens)
  return ((tokens - bucket.tokens) * bucket.period - bucket.fraction) / bucket.units / 1e6
end

-- `period_end` is that of the charge's period.
local function load_quota(stored, limit, refuses, period_end, longest_period)
  local used, ends, redated = 0, 0, false
  if stored then used, ends = unpack_from('<dd', stored, STATE_AT) end
  local stored_ends = ends
  local spared = operation == RECORD and ends > period_end or operation == REFUND and ends ~= period_end
  if operation == REFUND and not spared then
    used = add_to_total(used, -quota_units)
  elseif ends <= wall then
    used, ends = 0, period_end
  elseif ends - wall > longest_period + TOLERANCE then
    ends, redated = period_end, true
  end
  if operation == RECORD and not spared then used = add_to_total(used, quota_units) end
  if operation == LEASE then spared = ends ~= period_end or ends <= wall end
  local quota = { used = used, ends = ends, stored = stored, limit = limit, refuses = refuses == 1, spared = spared }
  if stored and #stored > LOAN_AT and ends == stored_ends then
    local lent, lent_until = unpack_from(LOAN, stored, LOAN_AT)
    if lent_until > second then quota.lent, quota.lent_until, has_loans = lent, lent_until, true end
  end
  return quota, redated
end

local function fits(counter)
  if counter.tokens then
    return bucket_units == 0
      or bucket_units <= counter.ceiling and counter.tokens >= min(bucket_units, counter.burst)
  end
  return not counter.refuses or counter.limit > 0 and quota_units <= max(counter.limit - counter.used, 0)
end

-- Reads a claim from the request, and its counters and `meter` from Redis. A claim is the list of
-- its counters; an anonymous one has a capacity.
local function load_claim(request, at, key, meter)
  local capacity, count
  capacity, count, at = unpack_from('<dB', request, at)
  local fields = {}
  for i = 1, count do fields[i], at = unpack_from('c17', request, at) end
  fields[count + 1] = meter
  local stored = fields[1] and call('HMGET', key, unpack(fields)) or {}
  local claim = {
    key = key, capacity = capacity > 0 and capacity, fields = fields, fits = true, redated = false,
    meter = meter, stored_total = stored[count + 1],
  }
  for i = 1, count do
    local a, b, c, d, redated
    a, b, c, d, at = unpack_from('<dddd', request, at)
    claim[i], redated = (fields[i]:byte() == BUCKET_TAG and load_bucket or load_quota)(stored[i], a, b, c, d)
    claim.fits, claim.redated = claim.fits and fits(claim[i]), claim.redated or redated
  end
  return claim, at
end

local function spend(claim)
  for i = 1, #claim do
    local counter = claim[i]
    if counter.tokens then
      counter.tokens = counter.tokens - bucket_units
    else
      counter.used = add_to_total(counter.used, quota_units)
    end
  end
end

-- Settles a lease: `served` of its units are spent, and the negative parts of the price come back.
-- Then lends the positive parts, if they leave plenty for others. Returns whether they do.
local function exchange(claim, served)
  local lends, returned = true, max(-quota_units, 0)
  for _, counter in ipairs(claim) do
    if counter.tokens then
      counter.tokens = min(counter.tokens + max(-bucket_units, 0), counter.burst)
      lends = lends and 4 * bucket_units <= max(counter.tokens, 0)
    elseif counter.spared then
      lends = false
    else
      counter.used = add_to_total(counter.used, -returned)
      counter.lent = add_to_total(counter.lent or 0, -returned - served)
      counter.lent_until, has_loans = second + LOAN_SECONDS, true
      lends = lends
        and (not counter.refuses or counter.limit > 0 and 4 * quota_units <= max(counter.limit - counter.used, 0))
    end
  end
  if not lends then return false end
  bucket_units, quota_units = max(bucket_units, 0), max(quota_units, 0)
  spend(claim)
  for _, counter in ipairs(claim) do
    if counter.lent then counter.lent = counter.lent + quota_units end
  end
  return true
end

-- For each quota of the claims, the part of its count that is only lent.
local function loans(claims)
  local parts = ''
  for _, claim in ipairs(claims) do
    for _, counter in ipairs(claim) do
      if counter.used then parts = parts .. pack('<d', min(counter.lent or 0, counter.used)) end
    end
  end
  return parts
end

-- What eviction needs to know of an anonymous caller: the second until which the same price will
-- not fit, the share that it has spent, and whether that second is later than the stored one.
local function standing(claim)
  local known, wait, spent = 0, 0, 0
  for i = 1, #claim do
    local counter = claim[i]
    if counter.stored then known = max(known, (select(2, unpack_from(STANDING, counter.stored)))) end
    local short = operation ~= REFUND and not fits(counter)
    if counter.tokens then
      spent = 1 - counter.tokens / counter.burst
      if short then wait = seconds_until(counter, min(bucket_units, counter.burst)) end
    else
      spent = max(spent, counter.used / max(counter.limit, 1))
      if short then wait = max(wait, counter.ends - wall) end
    end
  end
  local throttled_until = wait > 0 and min(ceil(clock / 1e6 + wait), LAST_SECOND) or 0
  return max(known, throttled_until), spent, throttled_until > known
end

-- The counter's value, and the seconds for which it matters.
local function encode(counter, throttled_until, spent)
  local tokens = counter.tokens
  local lasts = tokens and ceil(seconds_until(counter, counter.burst)) or counter.ends - wall
  local idle_from = min(second + max(lasts, 0) + 1, LAST_SECOND)
  if tokens then
    return pack(BUCKET, idle_from, throttled_until, spent, tokens, counter.fraction, counter.updated),
      idle_from - second
  end
  return pack(QUOTA, idle_from, throttled_until, spent, counter.used, counter.ends), idle_from - second
end

-- Fields cannot expire by themselves, so each new one pays for a look at a few others. Returns the
-- fields to delete, or nothing if an anonymous claim's `needed` new fields find no room.
local function sweep(claim, needed)
  local excess = claim.capacity and call('HLEN', claim.key) + needed - claim.capacity or 0
  local sample = call('HRANDFIELD', claim.key, (excess > 0 and 16 or 4) + 2 * needed, 'WITHVALUES')
  local own, doomed, evictable, spent = {}, {}, {}, {}
  for _, field in ipairs(claim.fields) do own[field] = true end
  -- A caller's wrong clock must not delete a bill, so Redis's has to agree.
  local date = min(wall, redis_clock / 1e6)
  for i = 1, #sample, 2 do
    local field = sample[i]
    local year, month = field:match('^(%d+)-(%d+):')
    if year then
      local expiry = ((year - 1970) * 12 + month - 1 + 14.25) * MEAN_MONTH
      if expiry <= date and not own[field] then doomed[#doomed + 1] = field end
    elseif not own[field] then
      local idle_from, throttled_until, share = unpack_from(STANDING, sample[i + 1])
      if idle_from + TOLERANCE <= second then
        doomed[#doomed + 1] = field
      elseif throttled_until <= second then
        evictable[#evictable + 1], spent[field] = field, idle_from <= second and 0 or share
      end
    end
  end
  -- Above a capacity that was lowered, one field more goes than comes.
  excess = min(excess, needed + 1) - #doomed
  if excess > #evictable then return nil end
  if excess > 0 then table.sort(evictable, function(a, b) return spent[a] < spent[b] end) end
  for i = 1, excess do doomed[#doomed + 1] = evictable[i] end
  return doomed
end

-- Makes the key last `lifetime` seconds at least. Most calls find that it does.
local function keep(key, lifetime, fields_written)
  local left = call('TTL', key)
  if left >= lifetime + TOLERANCE then return end
  if left < 0 and call('HLEN', key) > fields_written then
    lifetime = max(lifetime, 15 * MEAN_MONTH) -- The expiry was lost, and other fields need it too.
  end
  call('EXPIRE', key, format('%d', lifetime + 2 * TOLERANCE))
end

-- Returns the values of the claim's counters, and notes in it what to write, or nothing if there is
-- no room. Unless the request `counts`, it writes only what cannot wait: a corrected date, which
-- would otherwise stop time for good, and the news that an anonymous caller is throttled.
local function plan(claim, counts, meter_units, meter_expiry)
  local throttled_until, spent, newly_throttled = 0, 0, false
  if claim.capacity and operation ~= READ then throttled_until, spent, newly_throttled = standing(claim) end
  local saves = counts or claim.redated and operation ~= READ
  local creates = counts and operation ~= REFUND

  local values, writes, lifetime, needed = '', {}, 0, 0
  for i = 1, #claim do
    local counter, written = claim[i], nil
    local stored = counter.stored
    local value, lasts = encode(counter, throttled_until, spent)
    values, lifetime = values .. value, max(lifetime, lasts)
    if saves and not counter.spared and (stored or creates) then
      written, needed = value, stored and needed or needed + 1
      if counter.lent and counter.lent > 0 then written = value .. pack(LOAN, counter.lent, counter.lent_until) end
    elseif newly_throttled and stored then
      written = stored:sub(1, 4) .. value:sub(5, STATE_AT - 1) .. stored:sub(STATE_AT)
    end
    if written then writes[#writes + 1], writes[#writes + 2] = claim.fields[i], written end
  end

  local total = claim.stored_total
  if claim.meter and (counts or operation == SHADOW) and (total or meter_units > 0) then
    writes[#writes + 1], writes[#writes + 2] = claim.meter, format('%d', add_to_total(total or 0, meter_units))
    lifetime, needed = max(lifetime, meter_expiry - wall), total and needed or needed + 1
  end

  claim.writes, claim.lifetime = writes, lifetime
  if needed == 0 then return values end
  claim.doomed = sweep(claim, needed)
  return claim.doomed and values
end

local function write(claim)
  if not claim.writes[1] then return end
  call('HSET', claim.key, unpack(claim.writes))
  has_written = true
  if claim.doomed and claim.doomed[1] then call('HDEL', claim.key, unpack(claim.doomed)) end
  keep(claim.key, claim.lifetime, #claim.writes / 2)
end

-- Returns "C" (charged) or "R" (refused) with the counters' values and any loans, or "F" for no room.
local function carry_out(request, first_key)
  local claim_count, meter_units, meter_expiry, meter, at
  claim_count, operation, clock, wall, bucket_units, quota_units, meter_units, meter_expiry, meter, at =
    unpack_from('<BBdddddddc0', request)
  if clock < 0 then clock = redis_clock end
  second, has_loans = floor(clock / 1e6), false

  local claims, all_fit = {}, true
  for i = 1, claim_count do
    claims[i], at = load_claim(request, at, KEYS[first_key + i - 1], i == 1 and meter ~= '' and meter or nil)
    all_fit = all_fit and claims[i].fits
  end

  local spends = all_fit and (operation == SPEND or operation == SHADOW)
  local counts = spends or operation == RECORD or operation == REFUND
  local answer = (all_fit or counts) and 'C' or 'R'
  if operation == LEASE then counts, answer = true, exchange(claims[1], meter_units) and 'C' or 'R' end
  for i = 1, claim_count do
    if spends then spend(claims[i]) end
    local values = plan(claims[i], counts, meter_units, meter_expiry)
    if not values then return 'F' end
    answer = answer .. values
  end

  -- A script cannot roll back, so nothing is written until all is decided.
  for i = 1, claim_count do write(claims[i]) end
  return has_loans and answer .. loans(claims) or answer
end

-- One request's failure, on a key that something else wrote for instance, leaves the others alone.
-- "E" says that it wrote nothing, and "U" that it may have.
local answers, first_key = { redis_clock }, 1
for i = 1, #ARGV do
  has_written = false
  local ok, answer = pcall(carry_out, ARGV[i], first_key)
  if not ok then
    answer = (has_written and 'U' or 'E') .. tostring(type(answer) == 'table' and answer.err or answer)
  end
  answers[i + 1], first_key = answer, first_key + ARGV[i]:byte()
end
return answers
