//! Hides what looks like a credential in text that others will read.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::value::Text;

/// How the name of a field or variable that holds one ends.
const NAME: &str = r#"(?:password|pwd|secret|token|key)["']?"#;

/// For an error's message. Drivers quote connection strings and headers in theirs.
pub fn without_credentials(message: &str) -> Text {
    static SECRET: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(://)\S*(@)|(\bbearer |{NAME}\s?[=:]\s?)\S+")));
    SECRET.replace_all(message, "$1$3***$2").as_ref().into()
}

/// For what a model is told of a mistake, where `key: missing` must stay readable.
pub fn without_url_secrets(message: &str) -> Text {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"(://[^/\s:@]*:)[^\s/]*(@)|([?&][\w-]*(?:{NAME}|sig|signature)=)[^\s&"')]+"#
        ))
    });
    SECRET.replace_all(message, "${1}${3}[redacted]${2}").as_ref().into()
}

/// For a line of JSON or YAML, which may be malformed. Every character keeps its column.
pub fn masked_line(line: &str) -> Text {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let named = format!(r#"(?:{NAME}|authorization["']?)\s*[=:]|--[\w-]*{NAME},"#);
        let value = r#""(?:[^"\\]|\\.)*"?|[^\s{\[].*"#;
        pattern(&format!(r"(://)([^\s/]*@)|((?:{named})\s*)({value})"))
    });
    let mask = |found: &Captures| {
        let part =
            |first, second| found.get(first).or(found.get(second)).map_or("", |it| it.as_str());
        part(1, 3).to_owned() + &part(2, 4).replace(|it: char| it.is_ascii_alphanumeric(), "*")
    };
    SECRET.replace_all(line, mask).as_ref().into()
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_length_and_all_but_its_secrets() {
        for (line, shown) in [
            (
                r#""AWS_SECRET_ACCESS_KEY": "a\"b", "n": 1,}"#,
                r#""AWS_SECRET_ACCESS_KEY": "*\"*", "n": 1,}"#,
            ),
            (r#""Authorization": "Bearer ab"#, r#""Authorization": "****** **"#),
            (r#"["--api-key", "ab", "c"]"#, r#"["--api-key", "**", "c"]"#),
            ("  apiKey: two words", "  apiKey: *** *****"),
            ("url: redis://app:pw@db/0", "url: redis://***:**@db/0"),
            (r#""key": { "$ref": "input.id" }"#, r#""key": { "$ref": "input.id" }"#),
        ] {
            assert_eq!(masked_line(line).as_str(), shown);
        }
    }
}
