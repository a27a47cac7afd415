-- An entry is a hash: its `value`, and a field for each index that lists it. An index, of a tag or
-- of a namespace, is a sorted set of entries scored by their expiry, and lasts as long as they do.
-- ARGV[1] names the operation. KEYS[1] is its entry or index; a write has its indexes after that.
local operation, subject = ARGV[1], KEYS[1]
if operation == 'lookup' then
  -- Redis may have evicted an index, and then an invalidation would have missed this entry.
  for _, field in ipairs(redis.call('HKEYS', subject)) do
    if field ~= 'value' and not redis.call('ZSCORE', field, subject) then return false end
  end
  return redis.call('HGET', subject, 'value')
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function tidy(index)
  redis.call('ZREMRANGEBYSCORE', index, '-inf', string.format('(%.0f', now))
  local last = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  if last == 'inf' then
    redis.call('PERSIST', index)
  elseif last then
    redis.call('PEXPIREAT', index, string.format('%.0f', last))
  end
end

local function remove(entry)
  for _, field in ipairs(redis.call('HKEYS', entry)) do
    if field ~= 'value' then
      redis.call('ZREM', field, entry)
      tidy(field)
    end
  end
  return redis.call('DEL', entry)
end

if operation == 'remove' then return remove(subject) end

if operation == 'removeListed' then
  local count = 0
  for _, entry in ipairs(redis.call('ZRANGE', subject, 0, -1)) do
    -- An entry that was evicted may have been written again, with other tags.
    if redis.call('HEXISTS', entry, subject) == 1 then count = count + remove(entry) end
  end
  redis.call('DEL', subject)
  return count
end

-- A write. ARGV[2] is the value, and ARGV[3] its TTL in ms or "".
remove(subject)
if ARGV[3] == '0' then return 1 end
local expiry = ARGV[3] == '' and 'inf' or string.format('%.0f', now + ARGV[3])
redis.call('HSET', subject, 'value', ARGV[2])
for at = 2, #KEYS do
  redis.call('HSET', subject, KEYS[at], '')
  redis.call('ZADD', KEYS[at], expiry, subject)
  tidy(KEYS[at])
end
if expiry ~= 'inf' then redis.call('PEXPIREAT', subject, expiry) end
return 1
