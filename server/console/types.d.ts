// What the API answers with, as far as the console reads it.

type Child = Node | string | number | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;
type View = (parameters: URLSearchParams, signal: AbortSignal) => Child;

interface Page<Row = Record<string, any>> {
  columns: { name: string; type: string }[];
  rows: Row[];
  page: string | null;
  warnings?: string[];
}

/** A row of `system_views.nodes`. What a node reports of itself is null if it did not answer. */
interface Member {
  id: string;
  name: string;
  address: string;
  datacenter: string;
  rack: string;
  up: boolean;
  state: string;
  version: string | null;
  disk_bytes: number | null;
  uptime_seconds: number | null;
  hint_bytes: number | null;
  behind_seconds: number | null;
}

/** The row of `system_views.cluster`. */
interface Standing {
  name: string;
  epoch: number;
  at_rest: boolean;
  changes: string[] | null;
  move_step: string | null;
  move_abandoned: boolean | null;
  move_bytes_done: number | null;
  move_bytes_total: number | null;
  waiting_for: string[] | null;
  problems: string[] | null;
}

/** A row of `system_views.load`. */
interface Load {
  node_id: string;
  operation: string;
  per_second: number;
  errors_per_second: number;
  p50_ms: number | null;
  p99_ms: number | null;
}

/** A row of `system_views.tables`. */
interface Holding {
  keyspace_name: string;
  table_name: string;
  node_id: string;
  node_name: string;
  bytes: number;
  files: number;
  damaged_files: number;
  backlog_bytes: number;
}

interface TokenRange {
  first: string;
  last: string;
  replicas: string[];
  will_be: string[];
}

interface Share {
  node_id: string;
  owns: number;
  fair_share: number;
  will_own: number | null;
}

interface Ownership {
  ranges: TokenRange[];
  shares: Share[];
}

interface Keyspace {
  name: string;
  system: boolean;
  replication: number | Record<string, number> | null;
  sloppy_quorum: boolean;
  tables: string[];
  cql?: string;
}

interface Column {
  name: string;
  type: string;
  kind: "partition_key" | "clustering" | "static" | "regular";
  order: "asc" | "desc" | null;
  family: boolean;
}

interface Table {
  keyspace: string;
  name: string;
  columns: Column[];
  causal: boolean;
  indexes: string[];
  cql?: string;
}
