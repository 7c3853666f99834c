//! How the built-in languages write numbers, dates and lists. The data is Unicode's CLDR.

use std::collections::BTreeMap;
use std::sync::LazyLock;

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

/// The words of one language. English has none here, since the referee has a fuller grammar for it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Language {
    pub(crate) months: BTreeMap<String, u64>,
    pub(crate) short_months: BTreeMap<String, u64>,
    /// 0 to 99, the hundreds and the scales, each with nothing between its words.
    pub(crate) cardinals: BTreeMap<String, u64>,
    /// Those of the days of a month.
    pub(crate) ordinals: BTreeMap<String, u64>,
}
