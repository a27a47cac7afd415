//! The vendors that can be named in place of a kind and a URL, and all that sets each apart.

use super::history::IdRule;
use super::schema::Subset;
use super::{anthropic, chat, gemini, responses};

pub struct Preset {
    pub name: &'static str,
    pub kind: &'static str,
    /// `None` where each customer has a URL of their own.
    pub base_url: Option<&'static str>,
    pub dialect: Dialect,
}

/// How a server speaks OpenAI's protocols. All but the first field concern Chat Completions.
pub struct Dialect {
    /// The header that takes the key, if that is not a bearer token.
    pub key_header: Option<&'static str>,
    pub max_tokens_field: &'static str,
    pub seed_field: &'static str,
    /// The `tool_choice` that demands some call.
    pub any_tool: &'static str,
    /// Whether a stream has usage only if `stream_options` asks for it.
    pub asks_for_usage: bool,
    pub call_ids: IdRule,
    pub replay: Replay,
    pub effort: Effort,
    pub format: Format,
    pub tool_schemas: Subset,
    pub output_schemas: Subset,
    /// Whether a PDF is a `document_url` part rather than a `file`.
    pub has_document_parts: bool,
    /// Whether prompts are cached only if `cache_control` asks for it.
    pub asks_for_cache: bool,
}

/// What becomes of the reasoning of earlier turns.
#[derive(Clone, Copy, PartialEq)]
pub enum Replay {
    /// It goes back to the server that wrote it, in the fields in which it came.
    AsReceived,
    /// Every assistant message must have `reasoning_content`, whoever wrote it.
    Required,
    Dropped,
}

/// Where `generation.reasoningEffort` goes.
#[derive(Clone, Copy)]
pub enum Effort {
    /// `reasoning_effort`
    Field,
    /// `reasoning.effort`
    Nested,
    /// `thinking.type`, and `reasoning_effort` if that is enabled
    Switch,
    /// `enable_thinking` and `thinking_budget`
    Budget,
}

/// How structured output is asked for. A schema that the server cannot take goes in the prompt.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    AnySchema,
    ObjectSchema,
    /// `json_object`, which takes no schema.
    JsonMode,
}

/// What is spoken without a preset.
pub const PLAIN: Dialect = Dialect {
    key_header: None,
    max_tokens_field: "max_completion_tokens",
    seed_field: "seed",
    any_tool: "required",
    asks_for_usage: true,
    call_ids: IdRule::Any,
    replay: Replay::AsReceived,
    effort: Effort::Field,
    format: Format::AnySchema,
    tool_schemas: Subset::Whole,
    output_schemas: Subset::Whole,
    has_document_parts: false,
    asks_for_cache: false,
};

const OPENAI: Dialect = Dialect {
    call_ids: IdRule::AtMost(40),
    replay: Replay::Dropped,
    format: Format::ObjectSchema,
    ..PLAIN
};
const WITH_MAX_TOKENS: Dialect = Dialect { max_tokens_field: "max_tokens", ..PLAIN };

pub static PRESETS: [Preset; 14] = [
    preset("openai", responses::KIND, "https://api.openai.com/v1", OPENAI),
    Preset {
        name: "azure",
        kind: responses::KIND,
        base_url: None,
        dialect: Dialect { key_header: Some("api-key"), replay: Replay::AsReceived, ..OPENAI },
    },
    preset("anthropic", anthropic::KIND, "https://api.anthropic.com/v1", PLAIN),
    preset("gemini", gemini::KIND, "https://generativelanguage.googleapis.com/v1beta", PLAIN),
    preset(
        "deepseek",
        chat::KIND,
        "https://api.deepseek.com",
        Dialect {
            replay: Replay::Required,
            effort: Effort::Switch,
            format: Format::JsonMode,
            ..WITH_MAX_TOKENS
        },
    ),
    preset(
        "qwen",
        chat::KIND,
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        Dialect { replay: Replay::Dropped, effort: Effort::Budget, ..WITH_MAX_TOKENS },
    ),
    preset(
        "moonshot",
        chat::KIND,
        "https://api.moonshot.ai/v1",
        Dialect {
            tool_schemas: Subset::Moonshot,
            output_schemas: Subset::Moonshot,
            ..WITH_MAX_TOKENS
        },
    ),
    preset(
        "mistral",
        chat::KIND,
        "https://api.mistral.ai/v1",
        Dialect {
            seed_field: "random_seed",
            any_tool: "any",
            asks_for_usage: false,
            call_ids: IdRule::NineAlphanumerics,
            has_document_parts: true,
            ..WITH_MAX_TOKENS
        },
    ),
    preset(
        "groq",
        chat::KIND,
        "https://api.groq.com/openai/v1",
        Dialect { asks_for_usage: false, ..WITH_MAX_TOKENS },
    ),
    preset(
        "xai",
        chat::KIND,
        "https://api.x.ai/v1",
        Dialect { replay: Replay::Dropped, tool_schemas: Subset::Xai, ..PLAIN },
    ),
    preset(
        "openrouter",
        chat::KIND,
        "https://openrouter.ai/api/v1",
        Dialect { effort: Effort::Nested, asks_for_cache: true, ..WITH_MAX_TOKENS },
    ),
    preset("ollama", chat::KIND, "http://127.0.0.1:11434/v1", WITH_MAX_TOKENS),
    preset("vllm", chat::KIND, "http://127.0.0.1:8000/v1", WITH_MAX_TOKENS),
    preset("llama.cpp", chat::KIND, "http://127.0.0.1:8080/v1", WITH_MAX_TOKENS),
];

const fn preset(
    name: &'static str,
    kind: &'static str,
    base_url: &'static str,
    dialect: Dialect,
) -> Preset {
    Preset { name, kind, base_url: Some(base_url), dialect }
}

/// In any letter case, since vendors' names are written in many.
pub fn find(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
}

/// For a message about a name that is none of them.
pub fn expected() -> String {
    let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
    format!("expected one of {}", names.join(", "))
}
