#!lua
-- Carries out a batch of requests, each as one step. request.cpp writes the requests and reads the
-- answers, and docs/reference/redis.md describes what is stored. A request that is only a number
-- repeats the one before it, for its own key and at that price.
--
-- The first line makes Redis refuse the whole script on a replica or when it cannot write, so an
-- error in place of answers means that nothing was charged.

local MAX_TOTAL = 8e15
local TOLERANCE = 60 -- Seconds by which clocks may differ.
local MOST_DIGITS = 20 -- Every whole request is longer.

-- Making its functions takes twice as long as a fast-path request, so that waits until they are needed.
local function prepare_any_request(...) -- luacheck: no unused
-- include any_request.lua
end

-- The fast path, for a consumer that spends from one bucket and one quota of a domain. Answers the
-- next request and those that repeat it. Returns false at one whose counters or key need more than
-- the charge, and has then changed nothing of them.
local function answer_on_fast_path(answers, request, extra_keys, redis_clock)
  local call, try_call, pack, read = redis.call, redis.pcall, struct.pack, struct.unpack
  local bucket_cost, quota_cost, meter_units, clock, wall, meter_expiry, max_wait, meter, field,
    units, period, burst, _, quota_tag, limit, refuses, longest_period =
    read('<ddBc0ddddxxxxxxxxxxxxHc0xc17xxddddBdBd', request, 9) -- After three bytes and "spend".
  if clock < 0 then clock = redis_clock end
  local second = (clock - clock % 1e6) / 1e6

  local first = #answers
  for i = first, #ARGV do
    local key, given = KEYS[i + extra_keys], ARGV[i]
    if #given <= MOST_DIGITS then
      meter_units, quota_cost = given, given + 0
      bucket_cost = quota_cost
    elseif i > first then
      break
    end
    local stored = call('HGET', key, field)
    if not stored then return false end
    -- any_request.lua names these formats. The first `d` spans what only anonymous owners use.
    local count, idle_from, _, first_tag, tokens, fraction, updated, second_tag, used, ends, lent =
      read('<BI4dBdddBdI4d', stored)
    local accrued = (clock - updated) * units + fraction
    used = used + quota_cost
    if #stored ~= 13 + 25 * count or count > 9 or first_tag ~= 0 or second_tag ~= quota_tag
      or clock < updated or fraction >= period or accrued >= 2 ^ 53 or bucket_cost > burst
      or ends <= wall or ends - wall > longest_period or lent > 0 or used > MAX_TOTAL then
      return false
    end
    fraction = accrued % period
    tokens = tokens + (accrued - fraction) / period
    if tokens >= burst then tokens, fraction = burst, 0 end
    tokens = tokens - bucket_cost

    if tokens < 0 and max_wait > 0 then return false end -- It may become a reservation.
    if tokens < 0 or refuses == 1 and used > limit then
      answers[i + 1] = pack('<c1Hc0', 'R', #stored, stored)
    else
      local lasts = (burst - tokens) * period / units / 1e6 + 2
      if lasts <= ends - wall then lasts = ends - wall + 1 end
      -- Whoever began the meter made the key last as long as that, so once a second is enough to check.
      local left = updated >= second * 1e6 and meter_expiry - wall or call('TTL', key) - TOLERANCE
      if left < lasts or left < meter_expiry - wall or second + lasts >= 2 ^ 32 then return false end
      if idle_from < second + lasts then idle_from = second + lasts end

      local paid = pack('<BI4dxdddBdI4dxxxx', count, idle_from, 0, tokens, fraction, clock, quota_tag, used, ends, 0)
      if count > 2 then paid = paid .. stored:sub(#paid + 1) end -- Of limits that the rule once had.
      local billed = call('HINCRBY', key, meter, meter_units)
      if billed <= quota_cost or billed > MAX_TOTAL or try_call('HSET', key, field, paid) ~= 0 then
        -- A new meter has to pay for a sweep, and a full one to stop: the general path does both.
        if call('HINCRBY', key, meter, '-' .. meter_units) == 0 then call('HDEL', key, meter) end
        return false
      end
      answers[i + 1] = stored
    end
  end
  return true
end

-- Some managed services refuse TIME in a script. The requests must then bring their own clock, and
-- no old meter is deleted on a caller's word alone.
local time = redis.pcall('TIME')
if time.err and ARGV[1] and select(5, struct.unpack('<xxBc0ddBc0d', ARGV[1])) < 0 then return time end
local redis_clock = time.err and 0 or time[1] * 1e6 + time[2]
local answers = { struct.pack('<d', redis_clock), nil } -- The nil reserves a place.
local extra_keys, request, any_request = 0, nil, nil
while #answers <= #ARGV do
  if #ARGV[#answers] > MOST_DIGITS then request = ARGV[#answers] end
  local ok, finished = false, false
  if request:byte() == 1 then ok, finished = pcall(answer_on_fast_path, answers, request, extra_keys, redis_clock) end
  if not (ok and finished) then
    local i = #answers
    any_request = any_request or prepare_any_request(redis_clock, MAX_TOTAL, TOLERANCE)
    local answer, claims = any_request(request, i + extra_keys, #ARGV[i] <= MOST_DIGITS and ARGV[i] + 0)
    answers[i + 1], extra_keys = answer, extra_keys + claims - 1
  end
end
return table.concat(answers) -- Redis takes much longer to send a list.
