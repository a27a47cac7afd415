// What each entry of the packages exports. An entry has its own names and those of the entries that
// it `includes`. `values`, `types` and `ownTypes` are the JS package's; `added` are our further values.
// `ownTypes` are not passed on to an including entry.

const entries = {
  "@codesoul-co/ditto/contracts": {
    types: `Artifact Context ContextCompressInput ContextCompressOutput ContextContractMap
      ContextIngress ContextInput ContextItem ContextLoadInput ContextLoadOutput
      ContextNode ContextOutput ContextRequest ContextScope ContextSelectInput
      ContextSelectOutput ContextSelectPurpose ContextSelectStrategy ContextSelection
      ContextSource ContextStateInput ContextUpdateInput ContextUpdateOutput
      ExternalResult ExternalResultStatus InputOf InteractionError InteractionMcpInput
      InteractionMcpOutput InteractionObserveInput InteractionObserveOutput
      InteractionOutputInput InteractionOutputOutput InteractionToolInput
      InteractionToolOutput JsonObject JsonPrimitive JsonValue McpCapability
      MemoryContractMap MemoryDeleteInput MemoryDeleteOutput MemoryDraft MemoryGetInput
      MemoryGetOutput MemoryInput MemoryItem MemoryNode MemoryOutput MemoryQueryInput
      MemoryQueryOutput MemorySearchInput MemorySearchOutput MemorySearchResult
      MemoryUpdateEntry MemoryUpdateInput MemoryUpdateOutput MemoryWriteInput
      MemoryWriteOutput Message MessageContent MessagePart MessageRole NodeContract
      NodeContractMap NodeResult NodeType Observation OutputOf OutputReceipt OutputStatus
      Reference ToolCall ToolDefinition ToolEffect`,
  },
  "@codesoul-co/ditto/runtime": {
    values: `AgentPausedError AgentValidationError BranchStore BudgetExceededError DittoRuntime
      ExecutionGraph InMemoryArtifactStore LocalEventFabric NoWorkerAvailableError
      PayloadCodec StateBranch TokenBudget TransportError UncertainGraphCheckpointError
      agentSchema budgetedProvider checkpointState compileAgent createAgent createDitto
      createHttpTransport createIpcTransport createRuntimeServices createWorkerHttpHandler
      graph graphStep loadRuntimeConfig loadRuntimeConfigFile loop
      reconcileGraphCheckpoint restoreState runMcpFlow runRagFlow runReactFlow
      runSkillFlow runToolCallFlow serveWorkerIpc stateDigest validateAgent`,
    added: `AgentSuspendedError GraphSuspendedError failedNode idempotencyKey
      reconcileAgentCheckpoint`,
    types: `AgentBoundary AgentBoundaryDecision AgentCheckpoint AgentCheckpointOptions
      AgentCheckpointState AgentDefinition AgentDeployment AgentDiagnostic
      AgentEdgeCondition AgentExpression AgentGraph AgentGraphLoop AgentLoop AgentLoopStep
      AgentNode AgentNodeSource AgentRunOptions AgentSubgraph AgentTransition AgentWorker
      ArtifactStore AsyncGraphPlan AsyncLoopPlanDefinition BudgetRecord BudgetScope
      BudgetedProviderOptions CompiledAgent ConfiguredAgent CreateAgentOptions
      DittoOptions EventFabric EventFailure EventHandler ExecutionAttempt ExecutionEvent
      ExecutionObserver ExecutionOperation ExecutionScope GraphCheckpoint
      GraphCheckpointOptions GraphCheckpointState GraphInvocation GraphPlan
      GraphRunOptions HttpTransportOptions InferSettings InteractionFlowResult
      InvocationEnvelope InvocationResult InvocationStatus InvokeOptions InvokeTransport
      IpcChannel IpcTransport IpcTransportOptions LoopCheckpointOptions
      LoopCheckpointState LoopDefinition LoopGraphEvent LoopPlanDefinition LoopRunOptions
      McpFlowInput ModelSelection Payload ProviderConfig RagFlowInput ReactFlowInput
      ReactFlowResult RecoveryPolicy RemoteWorker RunOptions RuntimeConfig RuntimeEvent
      RuntimeFlowResult RuntimeServiceOptions RuntimeServices RuntimeSettings
      SkillFlowInput StateCheckpoint StoreSnapshot StoreState ToolCallFlowInput
      TransportErrorCode WorkerAddress WorkerHandle WorkerRegistrationOptions`,
  },
  "@codesoul-co/ditto/runtime/sandbox": {
    values: `PermissionDeniedError Sandbox createLocalSandboxExecutor`,
    types: `LocalSandboxExecutorOptions PermissionKind SandboxCommand SandboxExecutor
      SandboxPolicy`,
  },
  "@codesoul-co/ditto/worker/node": {
    values: `defineNode`,
    types: `NodeDefinition NodeHandler RuntimeClient WorkerContext WorkerType`,
  },
  "@codesoul-co/ditto/worker/context": {
    values: `ContextError DEFAULT_CONTEXT_POLICY booleanMetadata check checkedItem compressNode
      context contextCompressNode contextItem contextLoadNode contextScopeKey
      contextSelectNode contextSource contextUpdateNode createContext
      createContextExecution createContextOperationQueue createContextWorker
      createInMemoryContextStore createRagStrategy createRedisContextStore defaultSelect
      deterministicCompress estimateTokens ingress inlineBytes isProtectedContextItem
      jsonObject loadNode message messageContent nonempty nonnegativeInteger
      normalizeSource numericMetadata object putItem reference selectNode snapshotContext
      snapshotItem stableContextId textContent updateNode validatePolicy`,
    types: `ContextCallOptions ContextClient ContextCompressInput ContextCompressOutput
      ContextCompressor ContextContractMap ContextExecution ContextInput ContextLoadInput
      ContextLoadOutput ContextNode ContextOperationQueue ContextOptions ContextOutput
      ContextPolicy ContextRagStrategy ContextRequest ContextScope ContextSelectInput
      ContextSelectOutput ContextSelectPurpose ContextSelectStrategy ContextSelection
      ContextSelector ContextServices ContextStateInput ContextStateStore
      ContextUpdateInput ContextUpdateOutput ContextWorkerOptions InMemoryContextOptions
      RagCandidate RagEmbedInput RagEmbedStep RagPipeline RagRankInput RagRankStep
      RagRetrieveInput RagRetrieveStep RedisContextClient RedisContextOptions
      ReferenceResolver StoredContext TokenEstimator`,
  },
  "@codesoul-co/ditto/worker/memory": {
    values: `MemoryError createMemory createMemoryWorker memoryDeleteNode memoryGetNode
      memoryQueryNode memorySearchNode memoryUpdateNode memoryWriteNode`,
    added: `threadsOf`,
    types: `MemoryCallOptions MemoryContractMap MemoryDefaults MemoryDeleteInput
      MemoryDeleteOutput MemoryDraft MemoryGetInput MemoryGetOutput MemoryInput MemoryItem
      MemoryNode MemoryOptions MemoryOutput MemoryQueryInput MemoryQueryOutput
      MemoryResources MemorySearchInput MemorySearchOutput MemorySearchProvider
      MemorySearchResult MemoryStore MemoryUpdateEntry MemoryUpdateInput
      MemoryUpdateOutput MemoryWriteInput MemoryWriteOutput`,
  },
  "@codesoul-co/ditto/worker/interaction": {
    values: `McpRegistry ToolRegistry createBraveWebSearchProvider createInteractionNodes
      createInteractionWorker createMcpHandler createOutputHandler
      createReadOnlyCommandTools createToolHandler createWebSearchTool interactionMcpNode
      interactionObserveNode interactionOutputNode interactionToolNode
      observeExternalResult`,
    added: `defineTool`,
    types: `BraveWebSearchProviderOptions ExternalResult InteractionMcpInput
      InteractionMcpOutput InteractionNodeOptions InteractionObserveInput
      InteractionObserveOutput InteractionOptions InteractionOutputInput
      InteractionOutputOutput InteractionToolInput InteractionToolOutput McpCallOptions
      McpCapability McpClient McpRegistryOptions McpToolResult Observation OutputReceipt
      OutputSink ReadOnlyCommandToolOptions RegisteredTool ToolCall ToolExecutionOutcome
      WebSearchCallOptions WebSearchProvider WebSearchResult WebSearchToolOptions`,
  },
  "@codesoul-co/ditto/worker/infer/providers": {
    values: `ProviderRegistry createHttpProvider`,
    types: `HttpProviderOptions ModelProvider ModelStreamEvent ProviderResolver`,
  },
  "@codesoul-co/ditto/worker/infer": {
    includes: ["@codesoul-co/ditto/worker/infer/providers"],
    values: `INFER_CACHE_NAMESPACE InMemoryInferCache createInfer createInferWorker
      inferDeliberateNode inferReflectNode inferSampleNode inferTrajectoryNode`,
    types: `CacheInvalidateInput CacheInvalidateOutput CacheLookupInput CacheLookupOutput
      CacheWriteInput CacheWriteOutput DeliberateInput DeliberateOutput DeliberationMode
      InferCacheCallOptions InferCacheKey InferCacheProvider InferClient InferMethod
      InferOptions InferWorkerOptions ReflectInput ReflectOutput ReflectionMode
      SampleInput SampleOutput TrajectoryInput TrajectoryOutput`,
    ownTypes: `ActionDescriptor ActionRequest ActionTarget ContextItem GenerationConfig
      InferCallOptions InferContractMap InferInput InferNode InferOutput InferStreamEvent
      MemoryItem Message ModelConfig NodeResult Observation ReasoningStep StepTrace
      StrategyContext TrajectoryStrategy Usage`,
  },
  "@codesoul-co/ditto/worker": {
    includes: [
      "@codesoul-co/ditto/worker/node",
      "@codesoul-co/ditto/worker/context",
      "@codesoul-co/ditto/worker/memory",
      "@codesoul-co/ditto/worker/interaction",
      "@codesoul-co/ditto/worker/infer",
    ],
    values: `createNodeScaffold defineWorker extendWorker`,
    types: `NodeScaffold ScopedWorkerNodes ScopedWorkerOptions WorkerDefinition WorkerExecutor
      WorkerNodes WorkerOptions`,
  },
  "@codesoul-co/ditto": {
    includes: [
      "@codesoul-co/ditto/contracts",
      "@codesoul-co/ditto/runtime",
      "@codesoul-co/ditto/runtime/sandbox",
      "@codesoul-co/ditto/worker",
    ],
    values: `NODE_API_VERSION`,
    types: `Infer`,
  },
  "@codesoul-co/ditto/ai-sdk": { added: `fromAiSdk` },
  "@codesoul-co/ditto/mcp": { added: `McpServers connectMcp` },
  "@codesoul-co/ditto/server": { added: `createAgentServer` },
  "@codesoul-co/ditto/opentelemetry": { added: `openTelemetry` },
  "@codesoul-co/ditto/backends": {
    added: `RunStoreError connectRedis createRedisArtifactStore createRedisInferCache nativeFetch
      openRunStore openSqliteMemory openCollection createDocumentSearchTool
      createHttpEmbeddingProvider embeddingConfigFromEnv`,
  },
  "@codesoul-co/ditto-postgres": { added: `openPostgresMemory openPostgresRunStore` },
  "@codesoul-co/ditto-retrieval": {
    values: `RetrievalError RetrievalTargetRegistry createCosineReranker
      createHttpEmbeddingProvider createHybridSearchProvider createMilvusSearchProvider
      createRerankSearchProvider createRetrieval createRetrievalWorker
      createSqlSearchProvider createTextSearchProvider createVectorSearchProvider
      embedContents embeddingConfigFromEnv rerankCandidates retrievalSearchNode
      validateVector`,
    types: `EmbeddingInput EmbeddingProvider HttpEmbeddingOptions HybridBranch
      HybridProviderOptions MilvusSearchOptions MilvusSearchRequest MilvusSearchResponse
      MilvusSearchScope RerankInput RerankProvider RerankResult RetrievalCandidate
      RetrievalDefaults RetrievalExecutionContext RetrievalOptions
      RetrievalProviderRegistry RetrievalQuery RetrievalResources RetrievalSearchInput
      RetrievalSearchOutput RetrievalSearchProvider RetrievalTarget RetrievalTargetBinding
      SqlSearchOptions SqlSearchStatement VectorProviderOptions`,
  },
  "@codesoul-co/ditto-retrieval/adapters/memory": {
    values: `RemoteRetrievalSearchProvider createMemoryRetrievalProvider
      createRetrievalMemorySearchProvider mapMemoryCandidates`,
    types: `RemoteRetrievalSearchOptions`,
  },
  "@codesoul-co/ditto-retrieval/adapters/context": {
    values: `createRetrievalContextStrategy mapContextCandidates`,
    types: `RetrievalContextOptions`,
  },
};

function names(entry, kind) {
  const { includes = [], [kind]: own = "" } = entries[entry];
  const inherited = kind === "ownTypes" ? [] : includes.flatMap((other) => names(other, kind));
  return [...(own.match(/\w+/g) ?? []), ...inherited];
}

const sorted = (entry, ...kinds) =>
  [...new Set(kinds.flatMap((kind) => names(entry, kind)))].sort();

export const entryNames = Object.keys(entries);
export const valuesOf = (entry) => sorted(entry, "values", "added");
export const typesOf = (entry) => sorted(entry, "types", "ownTypes");
