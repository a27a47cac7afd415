-- KEYS[1]: the scope's key. ARGV: the expected version or "", the new value, its TTL in ms.
local function version_of(key)
  -- Our own values open with their version, so the Context need not be read, let alone decoded.
  local version = string.match(redis.call('GETRANGE', key, 0, 127), '^{"version":"([^"\\]*)"')
  if version then return version end
  local text = redis.call('GET', key)
  local ok, state = pcall(cjson.decode, text)
  if not ok then
    -- cjson refuses the escape of a lone surrogate, which JSON.stringify writes.
    ok, state = pcall(cjson.decode, (string.gsub(text, '\\u[dD][89a-fA-F]', '\\u00')))
  end
  return ok and type(state) == 'table' and state.version
end

if ARGV[1] == '' then
  if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
elseif redis.call('EXISTS', KEYS[1]) == 0 or version_of(KEYS[1]) ~= ARGV[1] then
  return 0
end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1
