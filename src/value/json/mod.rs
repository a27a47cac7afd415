//! JSON text, byte for byte as JavaScript reads and writes it. Digests and stored data depend on
//! that, so this is the only reader and the only writer of [`Value`](super::Value)s.

mod read;
mod write;

pub use read::{SyntaxError, parse, parse_stored, walk};
pub use write::{
    sha256_hex, sorted_entries, string_bytes, stringify, stringify_unread, write_number,
    write_string,
};

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str) -> String {
        stringify(&parse(text).unwrap()).unwrap().unwrap().to_string()
    }

    #[test]
    fn keys_take_javascripts_order_and_the_last_duplicate_wins() {
        assert_eq!(
            rewritten(r#"{"b":1,"10":2,"9":3,"b":4,"01":5}"#),
            r#"{"9":3,"10":2,"b":4,"01":5}"#
        );
    }

    #[test]
    fn numbers_are_written_as_javascript_does() {
        assert_eq!(
            rewritten("[1e21,1E-7,0.000001,-0,1.0,1e999]"),
            "[1e+21,1e-7,0.000001,0,1,null]"
        );
    }

    #[test]
    fn lone_surrogates_stay_escaped_and_pairs_do_not() {
        assert_eq!(rewritten(r#""\uD83D \ud83d\ude00\u0001\/""#), "\"\\ud83d 😀\\u0001/\"");
    }

    #[test]
    fn malformed_text_is_refused_with_its_position() {
        for text in ["", "01", "1.", "-", "[1,]", "{\"a\"}", "\"\n\"", "\"\\x\"", "nul", "1 2"] {
            assert!(parse(text).is_err(), "{text:?}");
        }
        assert_eq!(parse("[1,]").unwrap_err().offset, 3);
        assert!(parse(&"[".repeat(100_000)).is_err());
    }
}
