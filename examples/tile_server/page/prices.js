// Reads the published prices: what a tile costs, and what the caller has left.

export const NO_ACCOUNT = {tier: '', limits: [], note: '', tilePrice: () => null};

function readLimits({bucket, quotas}) {
  const limits = quotas.map(quota => ({
    kind: 'quota',
    size: quota.limit,
    remaining: quota.remaining,
    unit: quota.limit_unit,
    resetsAt: new Date(quota.resets_at),
  }));
  if (!bucket) return limits;
  const {burst, remaining, rate} = bucket;
  return [{kind: 'bucket', size: burst, remaining, perSecond: rate}, ...limits];
}

function noteOn(domain, limits) {
  if (domain.access !== 'allowed') return `This caller is ${domain.access}.`;
  if (limits.length === 0) return 'No limit applies.';
  return limits.some(limit => limit.remaining === null) ? 'The store is out of reach.' : '';
}

export function readAccount(published, domainName) {
  const domain = published.domains[domainName];
  if (!domain) return {...NO_ACCOUNT, note: 'The policy has no channel for these tiles.'};
  const limits = domain.limits ? readLimits(domain.limits) : [];
  // The price on the bill, where there is one.
  const part = limits.some(limit => limit.kind === 'quota') ? 'quota' : 'bucket';
  return {
    tier: published.tier || '',
    limits: limits.filter(limit => limit.remaining !== null),
    note: noteOn(domain, limits),
    tilePrice: zoom => domain.tile_prices ? domain.tile_prices[part][zoom] : null,
  };
}
