//! Hints for a name that is not among those expected.

/// Longer names get no guess, since comparing two takes the product of their lengths.
const MAX_NAME_LENGTH: usize = 64;
/// A longer list would not be read.
const MAX_CHOICES: usize = 16;

/// Names the candidate that `name` is most likely a slip for.
pub fn did_you_mean(name: &str, candidates: &[impl AsRef<str>]) -> Option<String> {
    if name.len() > MAX_NAME_LENGTH {
        return None;
    }
    let tolerance = (name.len() / 3).max(1);
    let distance = |it: &str| strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase());
    candidates
        .iter()
        .map(AsRef::as_ref)
        .filter(|it| *it != name && it.len().abs_diff(name.len()) <= tolerance)
        .map(|it| (distance(it), it))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, it)| format!("did you mean \"{it}\"?"))
}

/// Lists the candidates, if they are few.
pub fn one_of(candidates: &[impl AsRef<str>]) -> Option<String> {
    let names = || candidates.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    (1..=MAX_CHOICES).contains(&candidates.len()).then(|| format!("expected one of: {}", names()))
}

/// The best that can be said: a guess, or else the choices.
pub fn hint(name: &str, candidates: &[impl AsRef<str>]) -> Option<String> {
    did_you_mean(name, candidates).or_else(|| one_of(candidates))
}
