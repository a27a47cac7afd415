//! Random identifiers.

use crate::value::Text;

/// A random version 4 UUID in lower case.
pub fn uuid() -> Text {
    let mut digits = uuid::Uuid::encode_buffer();
    Text::from(&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut digits))
}
