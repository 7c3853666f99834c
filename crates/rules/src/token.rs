//! The shapes of the format's names.

fn run_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

fn starts_with_letter(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
}

fn is_lower_run(text: &str) -> bool {
    run_of(text, |b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

pub(crate) fn is_digits(text: &str) -> bool {
    run_of(text, |b| b.is_ascii_digit())
}

pub(crate) fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(crate) fn is_name(text: &str) -> bool {
    starts_with_letter(text) && text.chars().all(in_word)
}

pub(crate) fn is_slug(text: &str) -> bool {
    is_lower_run(text) && !text.starts_with('-')
}

pub(crate) fn is_verb(text: &str) -> bool {
    starts_with_letter(text) && is_lower_run(text)
}

pub(crate) fn is_custom(text: &str) -> bool {
    text.strip_prefix("x-").is_some_and(is_verb)
}

pub(crate) fn is_id(text: &str) -> bool {
    starts_with_letter(text) && text.split('.').all(is_slug)
}

pub(crate) fn is_command(text: &str) -> bool {
    starts_with_letter(text) && text.split('.').all(is_lower_run)
}

pub(crate) fn is_segment(text: &str) -> bool {
    run_of(text, |b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

pub(crate) fn is_pointer(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_segment))
}

pub(crate) fn is_code(text: &str) -> bool {
    let is_run = |run| run_of(run, |b| b.is_ascii_uppercase() || b.is_ascii_digit());
    starts_with_letter(text) && text.contains('-') && text.split('-').all(is_run)
}

pub(crate) fn is_locale(text: &str) -> bool {
    text.split('-').enumerate().all(|(index, part)| match index {
        0 => (2..=3).contains(&part.len()) && run_of(part, |b| b.is_ascii_lowercase()),
        _ => (2..=8).contains(&part.len()) && run_of(part, |b| b.is_ascii_alphanumeric()),
    })
}

fn is_release(text: &str) -> bool {
    text.split('.').count() == 3 && text.split('.').all(is_digits)
}

pub(crate) fn is_format_version(text: &str) -> bool {
    text.starts_with("1.") && is_release(text)
}

pub(crate) fn is_version(text: &str) -> bool {
    let (release, suffix) = text.split_once('-').unwrap_or((text, "0"));
    is_release(release) && run_of(suffix, |b| b.is_ascii_alphanumeric() || b == b'.' || b == b'-')
}

pub(crate) fn is_range(text: &str) -> bool {
    is_release(text.strip_prefix('^').unwrap_or(text))
}

/// Whether a version, its pre-release suffix aside, is in `N.N.N` or `^N.N.N`.
pub(crate) fn fits(version: &str, range: &str) -> bool {
    // By length and then digits, so that no number is too long to compare.
    fn numbers(text: &str) -> Vec<(usize, &str)> {
        let release = text.split('-').next().unwrap_or_default();
        release.split('.').map(|n| n.trim_start_matches('0')).map(|n| (n.len(), n)).collect()
    }
    let version = numbers(version);
    match range.strip_prefix('^').map(numbers) {
        Some(least) => version.first() == least.first() && version >= least,
        None => version == numbers(range),
    }
}

pub(crate) fn is_checksum(text: &str) -> bool {
    let is_hex = |digest| run_of(digest, |b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|digest| digest.len() == 64 && is_hex(digest))
}

pub(crate) fn is_duration(text: &str) -> bool {
    fn is_counts(mut text: &str, units: [char; 3]) -> bool {
        for unit in units {
            text = text.split_once(unit).filter(|it| is_digits(it.0)).map_or(text, |it| it.1);
        }
        text.is_empty()
    }
    let Some(rest) = text.strip_prefix('P') else { return false };
    let (days, time) = rest.split_once('T').unwrap_or((rest, ""));
    !text.ends_with(['P', 'T'])
        && is_counts(days, ['Y', 'M', 'D'])
        && is_counts(time, ['H', 'M', 'S'])
}

/// A message as runs of text, each followed by the name of a placeholder or by nothing.
pub(crate) fn holes(mut message: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        let text = Some(message).filter(|text| !text.is_empty())?;
        let hole = text.match_indices('{').find_map(|(open, _)| {
            let inside = &text[open + 1..];
            let end = inside.find(|c| !in_word(c))?;
            let after = inside[end..].strip_prefix('}').filter(|_| end > 0)?;
            Some((&text[..open], Some(&inside[..end]), after))
        });
        let (before, name, after) = hole.unwrap_or((text, None, ""));
        message = after;
        Some((before, name))
    })
}
