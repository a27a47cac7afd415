//! Text without the differences that a search should ignore: case, accents and width.
//! Stored indexes depend on these rules, so a change to them needs a migration.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory, Script};
use icu_properties::{CodePointMapData, CodePointSetData};

/// What each character of the basic plane folds to, once it has been met, unless that is several.
/// A keyword search folds every record, and working a character out takes far longer.
static KNOWN: [AtomicU32; 0x10000] = [const { AtomicU32::new(UNKNOWN) }; 0x10000];
const UNKNOWN: u32 = 0;
const DROPPED: u32 = u32::MAX;

pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

/// Replaces what `folded` held.
pub fn fold_into(text: &str, folded: &mut String) {
    folded.clear();
    if text.is_ascii() {
        folded.push_str(text);
    } else {
        for character in ComposingNormalizerBorrowed::new_nfkc().normalize(text).chars() {
            push_folded(character, folded);
        }
    }
    folded.make_ascii_lowercase();
}

fn push_folded(character: char, folded: &mut String) {
    if character.is_ascii() {
        return folded.push(character);
    }
    let known = KNOWN.get(character as usize);
    match known.map_or(UNKNOWN, |it| it.load(Relaxed)) {
        UNKNOWN => {
            let letters = plain_letters(character);
            folded.extend(&letters);
            if let Some(known) = known.filter(|_| letters.len() <= 1) {
                known.store(letters.first().map_or(DROPPED, |&it| it.into()), Relaxed);
            }
        }
        code => folded.extend(char::from_u32(code)),
    }
}

fn plain_letters(character: char) -> Vec<char> {
    let parts = DecomposingNormalizerBorrowed::new_nfd().normalize_iter([character].into_iter());
    // By way of the capital, so that forms such as `ς` and `σ` meet.
    let lowered = (parts.filter(|&part| !is_ignored(part)))
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .flat_map(|letter| in_ascii(letter).map_or(vec![letter], |it| it.chars().collect()));
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(lowered).collect()
}

/// Accents, the optional vowels of Arabic and Hebrew, and what is invisible. The marks of other
/// scripts, and the voicing of kana, make another word.
fn is_ignored(character: char) -> bool {
    let is_accent = CodePointMapData::<GeneralCategory>::new().get(character)
        == GeneralCategory::NonspacingMark
        && matches!(script_of(character), Script::Inherited | Script::Arabic | Script::Hebrew)
        && !matches!(character, '\u{3099}' | '\u{309A}');
    is_accent || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// For a Latin letter that does not decompose, such as `ł`, `ø` or `æ`.
fn in_ascii(letter: char) -> Option<&'static str> {
    let ascii = (script_of(letter) == Script::Latin).then(|| any_ascii::any_ascii_char(letter));
    ascii.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_alphabetic()))
}

pub(super) fn script_of(character: char) -> Script {
    CodePointMapData::<Script>::new().get(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_accents_and_width_go_but_what_makes_another_word_stays() {
        for (text, folded) in [
            ("École E\u{301}COLE Ｒｕｓｔ ﬁn", "ecole ecole rust fin"),
            ("Łódź Søren Đà Nẵng Œuvre Þór", "lodz soren da nang oeuvre thor"),
            ("Straße STRAẞE İstanbul ırmak", "strasse strasse istanbul irmak"),
            ("МОСКВА ΟΔΌΣ οδός", "москва οδοσ οδοσ"),
            ("שָׁלוֹם كِتَاب soft\u{AD}ware", "שלום كتاب software"),
            ("ｶﾞｽ か\u{3099}き \u{1112}\u{1161}\u{11AB}", "ガス がき 한"),
            ("हिन्दी น้อง 𠮷 😀", "हिन्दी น้อง 𠮷 😀"),
        ] {
            // The second time, the characters are known.
            assert_eq!([fold(text), fold(text)], [folded; 2]);
        }
    }
}
