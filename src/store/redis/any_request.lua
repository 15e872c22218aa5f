-- Carries out a request of any kind. It is part of charge.lua, which passes the values below and gets
-- the function at the end. The arithmetic is that of tilegate/limits/.
--
-- Making a table costs as much as a Redis command, so a request with one claim makes none.

local redis_clock, MAX_TOTAL, TOLERANCE = ...
local call, pack, read = redis.call, struct.pack, struct.unpack

-- A field's value begins with the number of its counters, the second from which they count nothing,
-- the second until which their anonymous owner is throttled, and the share that it has spent. The
-- counters follow, each a tag and a state.
local HEAD, BUCKET, QUOTA = '<BI4I4f', '<Bddd', '<BdI4dI4'
local HEAD_SIZE, COUNTER_SIZE, BUCKET_TAG = 13, 25, 0

local LAST_SECOND = 2 ^ 32 - 1
local LOAN_SECONDS = 5
local MEAN_MONTH = 2629746

-- The request in hand. `clock` is in microseconds, `second` is its whole seconds, and `wall` is the
-- caller's Unix time, which quotas follow. Negative units are given back. If it is `judged`, it
-- counts only if the price fits. `max_wait` and `own_debt` are as in charge.hpp.
local request, operation, judged, clock, second, wall, bucket_units, quota_units, meter_units, meter_expiry
local max_wait, own_debt, has_written, misdated

-- The quotient and remainder of (a * b + c) / divisor, for c < divisor < 2^49, by long
-- multiplication in base 8. Doubles hold every step exactly, unless the quotient passes 2^53.
local function multiply_divide(a, b, c, divisor)
  local floor = math.floor
  local quotient, rest = 0, c
  local b_quotient, b_rest = floor(b / divisor), b % divisor
  while a > 0 do
    local digit = a % 8
    a, rest = (a - digit) / 8, rest + digit * b_rest
    quotient, rest = quotient + digit * b_quotient + floor(rest / divisor), rest % divisor
    b_quotient, b_rest = b_quotient * 8 + floor(b_rest * 8 / divisor), b_rest * 8 % divisor
  end
  return quotient, rest
end

-- The whole tokens, and the fraction of one, that `fraction` grows to in the time `elapsed`.
local function accrue(elapsed, units, fraction, period)
  local accrued = elapsed * units + fraction
  if accrued >= 2 ^ 53 then return multiply_divide(elapsed, units, fraction, period) end
  fraction = accrued % period
  return (accrued - fraction) / period, fraction
end

-- Each of the next two takes a field's value, a counter's place in it if it has one, and its limits.
-- It returns whether the price fits, and the seconds until it does (again, if it does now). Unless
-- the counter is to be left alone, there follow the counter once it has paid, for how many seconds
-- that will matter, and the share of it that is spent.

local function step_bucket(stored, place, units, period, burst, overdraft)
  local tokens, fraction, updated, _ = burst, 0, clock, nil
  if place then
    _, tokens, fraction, updated = read(BUCKET, stored, place)
    if updated - clock > TOLERANCE * 1e6 then updated, misdated = clock, true end
    if fraction >= period then fraction = period - 1 end
    if clock > updated then
      local whole
      whole, fraction = accrue(clock - updated, units, fraction, period)
      tokens, updated = tokens + whole, clock
    end
  end
  if bucket_units < 0 then
    local later_debt = math.max(-tokens - own_debt, 0)
    tokens = tokens + math.max(-bucket_units - later_debt, 0)
  end
  if tokens >= burst then tokens, fraction = burst, 0 end

  local needed = bucket_units < burst and bucket_units or burst
  local fits = bucket_units <= 0 or bucket_units <= burst + overdraft
    and (tokens >= needed or tokens + accrue(max_wait, units, fraction, period) >= needed)
  if operation == 'lease' then fits = bucket_units <= 0 or 4 * bucket_units <= tokens end
  local pays = fits and judged and operation ~= 'read'
  if pays and bucket_units > 0 then tokens = tokens - bucket_units end

  -- Only expiry and eviction use these times, so they need not be exact.
  local wait = needed > 0 and ((needed - tokens) * period - fraction) / units / 1e6 or 0
  if not (pays or bucket_units < 0 or operation == 'redate') then return fits, wait end
  local lasts = (burst - tokens) * period / units / 1e6 + 2
  lasts = lasts < LAST_SECOND - second and lasts - lasts % 1 or LAST_SECOND - second
  return fits, wait, pack(BUCKET, BUCKET_TAG, tokens, fraction, updated), lasts, 1 - tokens / burst
end

-- `period_end` is that of the charge's period. `lent` is the part of `used` that leases hold. From
-- `lent_until` on it counts as spent, because its holders must have died.
local function step_quota(stored, place, tag, limit, refuses, longest_period, period_end)
  local used, ends, lent, lent_until, _ = 0, 0, 0, 0, nil
  if place then _, used, ends, lent, lent_until = read(QUOTA, stored, place) end
  if operation == 'refund' then
    if ends ~= period_end then return true, 0 end
  elseif operation == 'record' and ends > period_end then
    return true, 0
  elseif ends <= wall then
    used, ends, lent = 0, period_end, 0
  elseif ends - wall > longest_period + TOLERANCE then
    ends, lent, misdated = period_end, 0, true
  end
  if lent_until <= second then lent = 0 end
  if quota_units < 0 then used = math.max(used + quota_units, 0) end

  local cost = quota_units > 0 and quota_units or 0
  local room = limit > used and limit - used or 0
  local fits = refuses == 0 or limit > 0 and cost <= room
  if operation == 'lease' then
    if ends ~= period_end or ends <= wall then return false, 0 end
    fits = fits and (refuses == 0 or 4 * cost <= room)
    lent, lent_until = math.max(lent + quota_units - cost - meter_units, 0) + cost, second + LOAN_SECONDS
  end
  local wait = (not fits or refuses == 1 and 2 * cost > room) and ends - wall or 0
  if operation == 'read' or judged and not fits then return fits, wait end

  if operation ~= 'redate' then used = used < MAX_TOTAL - cost and used + cost or MAX_TOTAL end
  local lasts = ends > wall and ends - wall + 1 or 1
  if ends > LAST_SECOND then ends = LAST_SECOND end
  return fits, wait, pack(QUOTA, tag, used, ends, lent, lent_until), lasts, used / (limit + 1)
end

-- Where the counter with this tag begins, among those from `first` on; nil if there is none.
local function find_counter(counters, first, tag)
  for at = first, #counters, COUNTER_SIZE do
    if counters:byte(at) == tag then return at end
  end
end

-- Adds to the counters that have `changed` the others of a stored value.
local function add_unchanged(changed, stored)
  for at = HEAD_SIZE + 1, #stored, COUNTER_SIZE do
    if not find_counter(changed, 1, stored:byte(at)) then changed = changed .. stored:sub(at, at + COUNTER_SIZE - 1) end
  end
  return changed
end

-- Steps the counters of one field, whose limits begin at `start`. Returns where those end, and then
-- for the whole field what the steps above return for a counter, less the share.
local function step_field(stored, start)
  local unchanged, idle_from, throttled_until = 0, 0, 0
  if stored then
    unchanged, idle_from, throttled_until = read(HEAD, stored)
    assert(#stored == HEAD_SIZE + unchanged * COUNTER_SIZE)
  end
  local corrects = operation == 'refund' or operation == 'redate'
  local all_fit, longest_wait, counters, lifetime, bucket_share, quota_share = true, 0, '', 0, nil, nil
  local at = start + 1
  for _ = 1, request:byte(start) do
    local tag = request:byte(at)
    local place = stored and find_counter(stored, HEAD_SIZE + 1, tag)
    local fits, wait, paid, lasts, share, a, b, c, d
    if tag == BUCKET_TAG then
      a, b, c, d, at = read('<xdddd', request, at)
      fits, wait, paid, lasts, bucket_share = step_bucket(stored, place, a, b, c, d)
    else
      a, b, c, d, at = read('<xdBdd', request, at)
      fits, wait, paid, lasts, share = step_quota(stored, place, tag, a, b, c, d)
      if paid and share >= (quota_share or 0) then quota_share = share end
    end
    all_fit = all_fit and fits
    if wait > longest_wait then longest_wait = wait end
    if paid and (place or not corrects) then
      counters = counters .. paid
      if place then unchanged = unchanged - 1 end
      if lasts > lifetime then lifetime = lasts end
    end
  end
  if counters == '' then return at, all_fit, longest_wait end

  if unchanged > 0 then counters = add_unchanged(counters, stored) end
  if unchanged == 0 or idle_from < second + lifetime then
    idle_from = lifetime < LAST_SECOND - second and second + lifetime or LAST_SECOND
  end
  -- A bucket soon fills again, so a quota says more about what an eviction would forgive.
  local head = pack(HEAD, #counters / COUNTER_SIZE, idle_from, throttled_until, quota_share or bucket_share)
  return at, all_fit, longest_wait, head .. counters, lifetime
end

-- Fields cannot expire by themselves, so each new one pays for a look at a few others. Returns the
-- fields to delete, or nil if `needed` new ones find no room within a `capacity` above 0.
local function sweep(key, capacity, needed)
  local excess = capacity > 0 and call('HLEN', key) + needed - capacity or 0
  local sample = call('HRANDFIELD', key, (excess > 0 and 16 or 4) + 2 * needed, 'WITHVALUES')
  local matches, evictable, spent = {}, {}, {}
  for i = 1, #sample, 2 do
    local field = sample[i]
    local year, month = field:match('^(%d+)-(%d+):')
    local is_own = request:find(field, 1, true) -- Another of its claims may have the same key.
    if year and not is_own then
      -- A caller's wrong clock must not delete a bill, so Redis's has to agree.
      local expiry = ((year - 1970) * 12 + month - 1 + 14.25) * MEAN_MONTH
      if expiry <= math.min(wall, redis_clock / 1e6) then matches[#matches + 1] = field end
    elseif #field == 17 and not is_own then
      local _, idle_from, throttled_until, share = read(HEAD, sample[i + 1])
      if idle_from + TOLERANCE <= second then
        matches[#matches + 1] = field
      elseif throttled_until <= second then
        evictable[#evictable + 1], spent[field] = field, idle_from <= second and 0 or share
      end
    end
  end
  -- Above a capacity that was lowered, one field more goes than comes.
  excess = math.min(excess, needed + 1) - #matches
  if excess > #evictable then return nil end
  if excess > 0 then table.sort(evictable, function(a, b) return spent[a] < spent[b] end) end
  for i = 1, excess do matches[#matches + 1] = evictable[i] end
  return matches
end

-- Writes fields and values, and makes the key last `lifetime` seconds at least.
local function write(key, lifetime, ...)
  local added = call('HSET', key, ...)
  has_written = true
  local left = call('TTL', key)
  if left >= lifetime + TOLERANCE then return end
  if left < 0 and call('HLEN', key) > added then
    lifetime = math.max(lifetime, 15 * MEAN_MONTH) -- The expiry was lost, and any field may need it.
  end
  call('EXPIRE', key, string.format('%d', lifetime + 2 * TOLERANCE))
end

-- Keeps an anonymous caller's counters from eviction for `wait` seconds.
local function protect(key, wait, ...)
  local throttled_until = math.min(math.ceil(clock / 1e6 + wait), LAST_SECOND)
  for i, value in ipairs(call('HMGET', key, ...)) do
    if value and read('<I4', value, 6) < throttled_until then
      write(key, 0, (select(i, ...)), value:sub(1, 5) .. pack('<I4', throttled_until) .. value:sub(10))
    end
  end
end

-- Room that all requests use for their first claim.
local first_fields, first_writes = { '', '', '' }, { '', '', '', '' }

-- Settles the claim that begins at `start`, whose key is KEYS[index], and those after it up to
-- `last_index`. Each is decided on the way in and written on the way out, because a script cannot
-- roll back. A verdict is "C" (charged), "R" (refused) or "F" (no room).
--
-- Takes the verdict so far. Returns the final one, and the values that the fields had before: a
-- zero byte for one that had none.
local function settle(start, index, last_index, verdict, fields, writes)
  local key = KEYS[index]
  local capacity, meter, count, at = read('<I4Hc0B', request, start)
  for i = 1, count do fields[i], at = read('c17', request, at) end
  local asked = meter == '' and count or count + 1
  fields[count + 1] = meter
  local stored = asked > 0 and call('HMGET', key, unpack(fields, 1, asked))

  local before, written, needed, lifetime, longest_wait = '', 0, 0, 0, 0
  misdated = false
  for i = 1, count do
    local fits, wait, value, lasts
    at, fits, wait, value, lasts = step_field(stored[i], at)
    before = before .. (stored[i] or '\0')
    if judged and not fits then verdict = 'R' end
    if wait > longest_wait then longest_wait = wait end
    if value then
      writes[written + 1], writes[written + 2], written = fields[i], value, written + 2
      if lasts > lifetime then lifetime = lasts end
      if not stored[i] then needed = needed + 1 end
    end
  end
  local was_misdated = misdated

  local metered = meter ~= '' and operation ~= 'read' and operation ~= 'redate'
    and (stored[asked] or meter_units > 0)
  if metered then
    local total = (stored[asked] or 0) + meter_units
    total = total < 0 and 0 or total < MAX_TOTAL and total or MAX_TOTAL
    writes[written + 1], writes[written + 2], written = meter, string.format('%d', total), written + 2
    if meter_expiry - wall > lifetime then lifetime = meter_expiry - wall end
    if not stored[asked] then needed = needed + 1 end
  end

  local matches = nil
  if needed > 0 and verdict == 'C' then
    matches = sweep(key, capacity, needed)
    if not matches then verdict = 'F' end
  end
  if index < last_index then
    local rest
    verdict, rest = settle(at, index + 1, last_index, verdict, {}, {})
    before = before .. rest
  end
  if operation == 'read' then return verdict, before end

  if verdict == 'C' and written > 0 then
    write(key, lifetime, unpack(writes, 1, written))
    if matches and matches[1] then call('HDEL', key, unpack(matches)) end
  elseif verdict == 'R' and operation ~= 'lease' then
    local asked_for = operation
    if metered and operation == 'shadow' then write(key, lifetime, writes[written - 1], writes[written]) end
    if was_misdated then -- Unless the new date is kept, time stands still for this counter.
      operation, judged = 'redate', false
      settle(start, index, index, 'C', {}, {})
      operation, judged = asked_for, true
    end
  end
  if capacity > 0 and longest_wait > 0 and verdict ~= 'F' and operation ~= 'refund' and operation ~= 'redate' then
    protect(key, longest_wait, unpack(fields, 1, count))
  end
  return verdict, before
end

local function settle_as(name, is_judged, at, first, last)
  operation, judged = name, is_judged
  return settle(at, first, last, 'C', first_fields, first_writes)
end

-- A record and a lease answer with the values that they leave behind.
local function carry_out(name, at, first, last)
  local verdict, values = settle_as(name, name ~= 'record' and name ~= 'refund', at, first, last)
  if name == 'lease' and verdict == 'R' then -- Nothing is lent, but what is owed is still settled.
    bucket_units, quota_units = math.min(bucket_units, 0), math.min(quota_units, 0)
    settle_as(name, false, at, first, last)
  end
  if name == 'record' or name == 'lease' then values = select(2, settle_as('read', true, at, first, last)) end
  return pack('<c1Hc0', verdict, #values, values)
end

-- Takes a request, the index of its first key, and perhaps a price in place of its own. Returns its
-- answer and how many keys it has.
return function(text, index, price)
  local claims, name, at
  request, has_written = text, false
  claims, name, bucket_units, quota_units, meter_units, clock, wall, meter_expiry, max_wait, own_debt, at =
    read('<xBBc0ddBc0ddddd', request)
  meter_units = tonumber(meter_units)
  if price then bucket_units, quota_units, meter_units = price, price, price end
  if clock < 0 then clock = redis_clock end
  second = (clock - clock % 1e6) / 1e6

  -- One request's failure, on a key that something else wrote for instance, spares the others. "E"
  -- says that it wrote nothing, and "U" that it may have.
  local ok, answer = pcall(carry_out, name, at, index, index + claims - 1)
  return ok and answer or has_written and 'U\0\0' or 'E\0\0', claims
end
