#!lua
-- Carries out a batch of requests, each as one step. request.cpp writes the requests and reads the
-- answers, and docs/redis.md describes what is stored.
--
-- The first line makes Redis refuse the whole script on a replica or when it cannot write, so an
-- error in place of answers means that nothing was charged.

local MAX_TOTAL = 8e15
local TOLERANCE = 60 -- Seconds by which clocks may differ.

-- Making its functions takes twice as long as a usual request, so that waits until they are needed.
local function prepare_any_request(...) -- luacheck: no unused
-- include any_request.lua
end

-- Answers a consumer's request to spend from one bucket and one quota of a domain. Returns nothing,
-- and has changed nothing, if its counters or their key need more than the charge.
local function try_usual_request(request, key, redis_clock)
  local call, read = redis.call, struct.unpack
  local clock, wall, bucket_cost, quota_cost, meter_expiry, meter_units, meter, field,
    units, period, burst, _, quota_tag, limit, refuses, longest_period =
    read('<dddddBc0xxxxHc0xc17xxddddBdBd', request, 9) -- After three bytes and "spend".
  local stored = call('HGET', key, field)
  if not stored then return end
  -- any_request.lua names these formats. The first `d` spans what only anonymous owners use.
  local count, idle_from, _, first_tag, tokens, fraction, updated, second_tag, used, ends, lent =
    read('<BI4dBdddBdI4d', stored)
  if first_tag ~= 0 or second_tag ~= quota_tag then return end
  if clock < 0 then clock = redis_clock end

  local accrued = (clock - updated) * units + fraction
  used = used + quota_cost
  if clock < updated or fraction >= period or accrued >= 2 ^ 53 or bucket_cost > burst
    or ends <= wall or ends - wall > longest_period or lent > 0 or used > MAX_TOTAL then
    return
  end
  fraction = accrued % period
  tokens = tokens + (accrued - fraction) / period
  if tokens >= burst then tokens, fraction = burst, 0 end
  tokens = tokens - bucket_cost
  if tokens < 0 or refuses == 1 and used > limit then return 'R' .. stored end

  local second = (clock - clock % 1e6) / 1e6
  local lasts = (burst - tokens) * period / units / 1e6 + 2
  if lasts <= ends - wall then lasts = ends - wall + 1 end
  -- Whoever began the meter made the key last as long as that, so once a second is enough to check.
  local left = updated >= second * 1e6 and meter_expiry - wall or call('TTL', key) - TOLERANCE
  if left < lasts or left < meter_expiry - wall or second + lasts >= 2 ^ 32 then return end
  if idle_from < second + lasts then idle_from = second + lasts end

  local paid = struct.pack('<BI4dxdddBdI4dxxxx',
    count, idle_from, 0, tokens, fraction, clock, quota_tag, used, ends, 0)
  if count > 2 then paid = paid .. stored:sub(#paid + 1) end -- Of limits that the rule once had.
  local billed = call('HINCRBY', key, meter, meter_units)
  if billed > quota_cost and billed <= MAX_TOTAL and redis.pcall('HSET', key, field, paid) == 0 then
    return stored
  end
  -- A new meter has to pay for a sweep, and a full one to stop: the long way does both.
  if call('HINCRBY', key, meter, '-' .. meter_units) == 0 then call('HDEL', key, meter) end
end

local time = redis.call('TIME')
local redis_clock = time[1] * 1e6 + time[2]
local answers, index, any_request = { redis_clock }, 1, nil
for i = 1, #ARGV do
  local request, claims, ok, answer = ARGV[i], 1, false, nil
  if request:byte() == 1 then ok, answer = pcall(try_usual_request, request, KEYS[index], redis_clock) end
  if not (ok and answer) then
    any_request = any_request or prepare_any_request(redis_clock, MAX_TOTAL, TOLERANCE)
    answer, claims = any_request(request, index)
  end
  answers[i + 1], index = answer, index + claims
end
return answers
