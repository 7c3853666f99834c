//! How the built-in languages write numbers, dates and lists. The data is Unicode's CLDR.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;

/// `data/update_locales.py` writes the file, and a test shows that it is read whole.
pub(crate) static CLDR: LazyLock<Cldr> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/locales.json")).unwrap_or_default()
});

#[derive(Default, Deserialize)]
pub(crate) struct Cldr {
    /// Codes, and signs that are made of letters, in lower case.
    pub(crate) currencies: Vec<String>,
    pub(crate) languages: BTreeMap<String, Language>,
}

/// How one language writes. English has no words to read here, since the referee has a fuller grammar for it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Language {
    month_names: Vec<String>,
    /// The pattern of a long date.
    date: String,
    decimal: String,
    group: String,
    /// The patterns that join the items of a list, by their place.
    pub(crate) list: BTreeMap<String, String>,
    pub(crate) months: BTreeMap<String, u64>,
    pub(crate) short_months: BTreeMap<String, u64>,
    /// 0 to 99, the hundreds and the scales, each with nothing between its words.
    pub(crate) cardinals: BTreeMap<String, u64>,
    /// Those of the days of a month.
    pub(crate) ordinals: BTreeMap<String, u64>,
}

impl Language {
    /// A decimal such as `1200.5`, as an amount is written here.
    pub(crate) fn number(&self, decimal: &str) -> String {
        let (sign, digits) = decimal.split_at(usize::from(decimal.starts_with('-')));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        // A long whole number is an id.
        if !whole.bytes().all(|it| it.is_ascii_digit()) || (fraction.is_empty() && whole.len() > 7)
        {
            return decimal.to_owned();
        }
        let mut text = sign.to_owned();
        for (at, digit) in whole.chars().enumerate() {
            if at > 0 && (whole.len() - at).is_multiple_of(3) {
                text.push_str(&self.group);
            }
            text.push(digit);
        }
        if fraction.is_empty() { text } else { format!("{text}{}{fraction:0<2}", self.decimal) }
    }

    /// A date in its long form, such as "14. Oktober 2026".
    pub(crate) fn date(&self, date: Date) -> String {
        let month = self.month_names.get(usize::from(date.month().unsigned_abs()) - 1);
        // In CLDR's patterns, what stands between apostrophes is plain text.
        let part = |(at, part): (usize, &str)| match at % 2 {
            0 => {
                (part.replace('d', &date.day().to_string()).replace('y', &date.year().to_string()))
                    .replace("MMMM", month.map_or("", String::as_str))
            }
            _ => part.to_owned(),
        };
        self.date.split('\'').enumerate().map(part).collect()
    }
}
