/** Searching SQL databases and Milvus, through the application's own client. */

import type {
  RetrievalCandidate,
  RetrievalExecutionContext,
  RetrievalSearchInput,
  RetrievalSearchProvider,
} from "./contracts.js";
import { core, nativeFunction, nativeProvider } from "./native.js";

export interface SqlSearchStatement {
  text: string;
  /** The parameters. Whatever came from the request belongs here, never in `text`. */
  values: readonly unknown[];
}

export interface SqlSearchOptions<Row> {
  /** `input.limit` is always set, and the statement must keep to it. */
  prepare(input: RetrievalSearchInput): SqlSearchStatement;
  query(statement: SqlSearchStatement, context: RetrievalExecutionContext): Promise<readonly Row[]>;
  mapRow(row: Row): RetrievalCandidate;
}

/** What confines a Milvus search to the request's namespace and filter. */
export interface MilvusSearchScope {
  filter?: string;
  exprValues?: Record<string, unknown>;
  partition_names?: string[];
}

export interface MilvusSearchRequest extends MilvusSearchScope {
  collection_name: string;
  anns_field: string;
  data: number[][] | string[];
  limit: number;
  output_fields: string[];
  params?: Record<string, unknown>;
}

export interface MilvusSearchResponse<Hit> {
  status: { code?: number; error_code?: string; reason?: string };
  results: readonly Hit[];
}

export interface MilvusSearchOptions<Hit> {
  collection: string;
  vectorField: string;
  outputFields: readonly string[];
  params?: Record<string, unknown>;
  search(
    request: MilvusSearchRequest,
    context: RetrievalExecutionContext,
  ): Promise<MilvusSearchResponse<Hit>>;
  mapHit(hit: Hit): RetrievalCandidate;
  /** Without it, a request that has a namespace or a filter is refused. */
  scope?(input: RetrievalSearchInput): MilvusSearchScope;
}

const sql = nativeProvider<[SqlSearchOptions<unknown>]>(core.retrieval.sql);
const checkedCollection = nativeFunction<(options: MilvusSearchOptions<unknown>) => object>(
  core.retrieval.milvusCollection,
);
const milvus = nativeProvider<[MilvusSearchOptions<unknown>, collection: object]>(
  core.retrieval.milvus,
);

/** Runs the statement that `prepare` writes, and checks the mapped rows. It writes no SQL itself. */
export function createSqlSearchProvider<Row>(
  options: SqlSearchOptions<Row>,
): RetrievalSearchProvider {
  return sql(options);
}

/** Searches one collection with the query's vector or text, and checks the mapped hits. */
export function createMilvusSearchProvider<Hit>(
  options: MilvusSearchOptions<Hit>,
): RetrievalSearchProvider {
  return milvus(options, checkedCollection(options));
}
