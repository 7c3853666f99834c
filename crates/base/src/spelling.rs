//! Guesses which known name someone meant to type.

/// Bounds the work of one guess, since both the name and the known ones may come from outside.
const MAX_CHARACTERS: usize = 100;
const MAX_COMPARED: usize = 5000;

/// The known name that `name` is most likely a slip for, if any is near.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let fold = |name: &str| {
        let start: String = name.chars().take(MAX_CHARACTERS).collect();
        start.to_lowercase().replace(['-', '.', ' '], "_")
    };
    let name = fold(name);
    let distance = |candidate: &str| {
        let candidate = fold(candidate);
        let edits = strsim::osa_distance(&name, &candidate);
        let is_part = name.len().min(candidate.len()) >= 4
            && (name.contains(&candidate) || candidate.contains(&name));
        (edits <= name.len().max(candidate.len()).max(3) / 3 || is_part).then_some(edits)
    };
    let near = known.into_iter().take(MAX_COMPARED);
    let near = near.filter_map(|it| Some((distance(it.as_ref())?, it)));
    near.min_by_key(|(edits, _)| *edits).map(|(_, it)| it)
}

/// Like [`nearest`], for a place where unknown names are allowed too. It is stricter, so that a
/// name which was meant is not taken for a slip.
pub fn misspelt<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let alike: Vec<_> = known.into_iter().filter(|it| it.len().abs_diff(name.len()) <= 1).collect();
    if alike.contains(&name) { None } else { nearest(name, alike) }
}

/// Whether `name` is all but surely a slip for `meant`. It differs only in case, or in that two
/// letters are swapped or one is added or lost. One other letter may well make another word, as in
/// `close` and `clone`, and so may a new first letter or a digit.
pub fn is_slip(name: &str, meant: &str) -> bool {
    let fold = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let (a, b) = (fold(name), fold(meant));
    let digits = |text: &str| text.matches(|c: char| c.is_ascii_digit()).count();
    let is_one_edit = || {
        a.len().max(b.len()) <= MAX_CHARACTERS
            && strsim::osa_distance(&a, &b) == 1
            && strsim::hamming(&a, &b) != Ok(1)
            && (a.len() == b.len() || a.chars().next() == b.chars().next())
            && digits(&a) == digits(&b)
    };
    name != meant && (a == b || is_one_edit())
}

/// "did you mean …?", if a known name is near.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    nearest(name, known).map(|near| format!("did you mean `{}`?", near.as_ref()))
}
