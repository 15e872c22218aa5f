// The bodies of the API, as openapi.yaml describes them.

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export type Paged<Item> = { items: Item[]; total: number };
export type Price = { domain: string; zoom: number; quota: number; bucket: number };

export type Session = {
  name: string;
  role: "admin" | "viewer";
  file: string;
  policy_error: string | null;
  timezone: string;
  domains: string[];
  sample_tile_price: Price;
};

export type Quota = { limit: number; limit_unit: string; scope: string; on_exceed?: string };
export type Range = {
  disallowed: boolean;
  time_from?: string;
  time_to?: string;
  rate?: string;
  burst?: number;
  quotas: Quota[];
};
export type Rule = {
  cidr_list: string[];
  domains: string[];
  origins?: string[];
  user_agents?: string[];
  time_range: Range[];
};
export type TierUser = { kind: string; name: string; domain: string };

export type Details = {
  etag: string;
  read_only: boolean;
  file: string;
  line: number;
  tier: string | null;
  rules: Rule[];
  sample_tile_price: Price;
  source?: "none" | "rate_limiting" | "quota_tier" | "group" | "default_tier";
  source_group?: string | null;
  groups?: string[];
  active?: boolean;
  expired?: boolean;
  use_counts?: Record<string, number>;
  used_by?: TierUser[];
};
export type Entry = JsonObject & { name: string; "x-console": Details };

export type Diagnostic = {
  severity: "error" | "warning";
  cause: string;
  remedy: string;
  pointer: string | null;
};
export type Change = { section: string; name: string; before: string | null; after: string | null };

export type QuotaUse = Quota & {
  used: number;
  rule?: string | null;
  pace?: number | null;
  exhausts_at?: string | null;
  resets_at: string;
};
export type Usage = {
  consumer: string;
  listed: boolean;
  domain: string;
  tier: string | null;
  period: string;
  metered: number;
  quotas: QuotaUse[];
};
export type HistoryRow = {
  day?: string;
  layer?: string;
  key?: string;
  requests: number;
  units: number;
};

export type Impact = {
  consumers: Paged<string>;
  unlimited: Paged<string>;
  anonymous: boolean;
  exhausted: Paged<Usage>;
  store_error: string | null;
};
export type Report = {
  version: number | null;
  notices: string[];
  diagnostics: Diagnostic[];
  changes?: Paged<Change>;
  impact?: Impact;
};
export type Saved = { "x-console": Report; key?: string };

export type Version = { version: number; time: string; by: string | null; summary: string };
export type VersionDetails = Version & {
  changes: Paged<Change>;
  is_current: boolean;
  file_etag: string;
};

export type RefusalRun = {
  first: string;
  last: string;
  count: number;
  outcome: string;
  enforced: boolean;
  domain: string;
  key: string;
  cause: string;
};
export type RefusalDay = Paged<RefusalRun> & {
  date: string;
  count: number;
  unreadable_lines: number;
};
export type Replay = {
  record: {
    time: string;
    address?: string;
    channel?: string;
    cost?: number;
    request?: { kind: string; z?: number; x?: number; y?: number; layers?: string[] };
  };
  explanation: string[];
  limits: string[];
  agrees: boolean | null;
  not_replayed_because: string;
};

export type AccountDomain = {
  access: string;
  tile_prices: { quota: number[] } | null;
  limits: {
    bucket: { burst: number; rate: number } | null;
    quotas: (Quota & { used: number | null; resets_at: string })[];
  } | null;
};
export type Account = {
  consumer: string;
  tier: string | null;
  timezone: string;
  domains: Record<string, AccountDomain>;
};
