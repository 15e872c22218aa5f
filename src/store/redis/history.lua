#!lua
-- Adds to the usage history of one consumer and period. docs/reference/history.md describes the hash.
--
-- The arguments are the key's lifetime in seconds and the most layer names to keep from clients.
-- Three follow for each row: its name, its counts, and "1" if the policy lists its layer.
-- The first line makes Redis refuse the whole script if it cannot write.

local MAX_TOTAL = 8e15
local call, key, most_names = redis.call, KEYS[1], tonumber(ARGV[2])

local function keeps_name(layer)
  if call('HGET', key, 'name:' .. layer) then return true end
  if (tonumber(call('HGET', key, 'names')) or 0) >= most_names then return false end
  call('HSET', key, 'name:' .. layer, '')
  call('HINCRBY', key, 'names', 1)
  return true
end

local function sum(stored, added)
  local next_stored = (stored or ''):gmatch('%S+')
  return (added:gsub('%S+', function(count)
    local total = count + (tonumber(next_stored() or 0) or 0)
    return string.format('%d', math.max(-MAX_TOTAL, math.min(total, MAX_TOTAL)))
  end))
end

for i = 3, #ARGV, 3 do
  local row = ARGV[i]
  if ARGV[i + 2] ~= '1' then
    local before_layer, layer = row:match('^(.*\t)(.*)$')
    if not keeps_name(layer) then row = before_layer .. '(other)' end
  end
  call('HSET', key, row, sum(call('HGET', key, row), ARGV[i + 1]))
end
if #ARGV > 0 and call('TTL', key) < 0 then call('EXPIRE', key, ARGV[1]) end
return 1
