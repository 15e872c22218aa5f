#!lua
-- Carries out a batch of requests, each as one step. request.cpp writes the requests and reads the
-- answers, and docs/redis.md describes what is stored.
--
-- The first line makes Redis refuse the whole script on a replica or when it cannot write, so an
-- error in place of answers means that nothing was charged.

local call, pack, read = redis.call, struct.pack, struct.unpack

-- A counter's value begins with the second from which it counts nothing, the second until which its
-- anonymous owner is throttled, and the share of it that is spent. Its state follows.
local BUCKET, QUOTA = '<I4I4fddd', '<I4I4fdddd'
local LAST_SECOND = 2 ^ 32 - 1
local MAX_TOTAL = 8e15
local TOLERANCE = 60 -- Seconds by which clocks may differ.

local time = call('TIME')
local redis_clock = time[1] * 1e6 + time[2]

-- Making its functions takes twice as long as a usual request, so that waits until they are needed.
local function prepare_any_request(...) -- luacheck: no unused
-- include any_request.lua
end

-- Answers a consumer's request to spend from one bucket and one quota. Returns nothing, and has
-- written nothing, if its counters or their key need more than the charge.
local function try_usual_request(request, key)
  local clock, wall, bucket_cost, quota_cost, _, meter_expiry, _, _, meter, bucket_field, quota_field,
    _, units, period, burst, _, _, limit, refuses, _, longest_period =
    read('<dddddd dBHc0 c17c17 Bdddd Bdddd', request, 9) -- After three bytes and "spend".
  local stored = call('HMGET', key, bucket_field, quota_field, meter)
  local bucket, quota, billed = stored[1], stored[2], stored[3]
  if not (bucket and quota and billed) then return end
  local _, _, _, tokens, fraction, updated = read(BUCKET, bucket)
  local _, _, _, used, ends, lent = read(QUOTA, quota)
  if clock < 0 then clock = redis_clock end

  local accrued = (clock - updated) * units + fraction
  used, billed = used + quota_cost, billed + quota_cost
  if clock < updated or fraction >= period or accrued >= 2 ^ 53 or bucket_cost > burst
    or ends <= wall or ends - wall > longest_period or lent > 0 or used > MAX_TOTAL or billed > MAX_TOTAL then
    return
  end
  fraction = accrued % period
  tokens = tokens + (accrued - fraction) / period
  if tokens >= burst then tokens, fraction = burst, 0 end
  tokens = tokens - bucket_cost
  if tokens < 0 or refuses == 1 and used > limit then return 'R' .. bucket .. quota end

  local second = (clock - clock % 1e6) / 1e6
  local bucket_lasts, quota_lasts = (burst - tokens) * period / units / 1e6 + 2, ends - wall + 1
  -- Whoever wrote the meter made the key last as long as that, so once a second is enough to check.
  local left = updated >= second * 1e6 and meter_expiry - wall or call('TTL', key) - TOLERANCE
  if left < bucket_lasts or left < quota_lasts or left < meter_expiry - wall
    or bucket_lasts > LAST_SECOND - second then
    return
  end
  local full_at = second + bucket_lasts - bucket_lasts % 1
  call('HSET', key,
    bucket_field, pack(BUCKET, full_at, 0, 1 - tokens / burst, tokens, fraction, clock),
    quota_field, pack(QUOTA, second + quota_lasts, 0, used / (limit + 1), used, ends, 0, 0),
    meter, string.format('%d', billed))
  return 'C' .. bucket .. quota
end

local answers, index, any_request = { redis_clock }, 1, nil
for i = 1, #ARGV do
  local request, claims, ok, answer = ARGV[i], 1, false, nil
  if request:byte() == 1 then ok, answer = pcall(try_usual_request, request, KEYS[index]) end
  if not (ok and answer) then
    any_request = any_request or prepare_any_request(redis_clock, BUCKET, QUOTA, LAST_SECOND, MAX_TOTAL, TOLERANCE)
    answer, claims = any_request(request, index)
  end
  answers[i + 1], index = answer, index + claims
end
return answers
