//! The published prices: the table that is built in, and a newer one that a project may load.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::Value;

use super::Prices;
use super::format::Model;
use super::names::{Pattern, with_dashed_date};
use crate::{Provider, SettingError};

/// A line that names the edition, then a paragraph for each seller: its own line, and one for each
/// model. A seller's models are parsed when it is first asked about, which keeps a start quick.
static BUILT_IN: LazyLock<Edition> = LazyLock::new(|| {
    let mut paragraphs = include_str!("../../data/prices.jsonl").split("\n\n");
    let head = paragraphs.next().and_then(|line| serde_json::from_str(line).ok());
    let seller = |paragraph: &'static str| {
        let (line, unparsed) = paragraph.split_once('\n')?;
        Some(Seller { unparsed, ..serde_json::from_str(line).ok()? })
    };
    Edition { sellers: paragraphs.filter_map(seller).collect(), ..head.unwrap_or_default() }
});

/// The published prices. By default they are those built in.
#[derive(Clone, Default)]
pub struct PriceTable {
    loaded: Option<Arc<Edition>>,
}

#[derive(Default, Deserialize)]
struct Edition {
    name: String,
    date: Date,
    #[serde(skip)]
    sellers: Vec<Seller>,
}

/// What the publisher calls a provider. A project's provider may reach it under any name.
#[derive(Deserialize)]
#[serde(expecting = "a provider")]
struct Seller {
    id: String,
    api_pattern: Pattern,
    /// The sellers whose models this one also sells, at their prices.
    fallback_model_providers: Option<Vec<String>>,
    #[serde(skip)]
    unparsed: &'static str,
    #[serde(skip)]
    parsed: OnceLock<Vec<Model>>,
}

/// A model, and where it was found.
#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    edition: &'a Edition,
    seller: &'a Seller,
    pub(super) model: &'a Model,
}

impl PriceTable {
    /// Reads the data file that genai-prices publishes, which was saved on `date`.
    /// Models that it lacks keep their built-in prices.
    pub fn read(name: &str, date: Date, file: &Value) -> Result<Self, SettingError> {
        // Version 2 of the format is the list itself, and version 3 wraps it.
        let listed = file.get("providers").unwrap_or(file).as_array().filter(|it| !it.is_empty());
        let listed = listed.ok_or_else(|| SettingError("it holds no list of providers".into()))?;
        let sellers = listed.iter().enumerate().map(Seller::read).collect::<Result<_, _>>()?;
        Ok(Self { loaded: Some(Arc::new(Edition { name: name.into(), date, sellers })) })
    }

    /// The name of the loaded file, or else the built-in version.
    pub fn name(&self) -> &str {
        &self.foremost().name
    }

    /// The day on which the table was taken from its publisher.
    pub fn date(&self) -> Date {
        self.foremost().date
    }

    /// Every model that has a price, with its seller. One that both editions have comes twice.
    pub fn models(&self) -> impl Iterator<Item = (&str, &str)> {
        self.editions().flat_map(|edition| &edition.sellers).flat_map(|seller| {
            let priced = seller.models().iter().filter(|model| model.schedule.is_some());
            priced.map(|model| (seller.id.as_str(), model.id.as_str()))
        })
    }

    /// The prices of `model`, by the seller's name in the table.
    pub fn prices(&self, seller: &str, model: &str) -> Option<Prices> {
        self.editions().find_map(|edition| edition.listing(seller, model))?.prices()
    }

    /// The day of a change in the model's price that is built in, but later than any in the loaded
    /// file. Such a file was left behind by an upgrade of Remit, and caps would count at old prices.
    pub fn missed_change(&self, provider: &Provider, model: &str) -> Option<Date> {
        let seller = self.seller_of(provider);
        let last_change = |edition: &Edition| {
            let schedule = edition.listing(seller, model)?.model.schedule.as_ref()?;
            Some(schedule.later.iter().filter_map(|period| period.from).max())
        };
        let loaded = last_change(self.loaded.as_ref()?)?;
        last_change(&BUILT_IN)?.filter(|built_in| Some(*built_in) > loaded)
    }

    pub(super) fn listing(&self, provider: &Provider, model: &str) -> Option<Listing<'_>> {
        let seller = self.seller_of(provider);
        self.editions().find_map(|edition| edition.listing(seller, model))
    }

    /// Who is paid depends on the address, whatever the project calls the provider.
    pub(super) fn seller_of<'a>(&'a self, provider: &'a Provider) -> &'a str {
        let is_built_in =
            Provider::built_in(&provider.name).is_some_and(|own| own.url == provider.url);
        if is_built_in || !provider.url.is_https() {
            return &provider.name;
        }
        let address = provider.url.to_string();
        let mut sellers = self.editions().flat_map(|edition| &edition.sellers);
        let seller = sellers.find(|seller| seller.api_pattern.find(&address) == Some(0));
        seller.map_or(&provider.name, |seller| &seller.id)
    }

    fn foremost(&self) -> &Edition {
        self.loaded.as_deref().unwrap_or(&BUILT_IN)
    }

    fn editions(&self) -> impl Iterator<Item = &Edition> {
        self.loaded.as_deref().into_iter().chain([&*BUILT_IN])
    }
}

impl fmt::Debug for PriceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Edition {
    fn seller(&self, id: &str) -> Option<&Seller> {
        self.sellers.iter().find(|seller| seller.id.eq_ignore_ascii_case(id))
    }

    fn listing(&self, seller: &str, model: &str) -> Option<Listing<'_>> {
        let seller = self.seller(seller)?;
        let find = |name: &str| {
            let others = seller.fallback_model_providers.iter().flatten();
            [seller].into_iter().chain(others.filter_map(|id| self.seller(id))).find_map(|seller| {
                let model = seller.models().iter().find(|model| model.names.fits(name))?;
                Some(Listing { edition: self, seller, model })
            })
        };
        let name = model.to_lowercase();
        find(&name).or_else(|| find(&with_dashed_date(&name)?))
    }
}

impl Seller {
    /// Reads one of a loaded file's providers whole, so that a fault in it is found at once.
    fn read((index, written): (usize, &Value)) -> Result<Self, SettingError> {
        let called = |what: &str, index: usize, written: &Value| match written["id"].as_str() {
            Some(id) => format!("{what} `{id}`"),
            None => format!("{what} number {}", index + 1),
        };
        let fault = |cause: String| {
            SettingError(format!("{}: {cause}", called("provider", index, written)))
        };
        let seller = Self::deserialize(written).map_err(|error| fault(error.to_string()))?;
        let models = written["models"].as_array();
        let models = models.ok_or_else(|| fault("it has no list of `models`".into()))?;
        let model = |(index, written)| {
            Model::deserialize(written)
                .map_err(|error| fault(format!("{}: {error}", called("model", index, written))))
        };
        let models: Vec<_> = models.iter().enumerate().map(model).collect::<Result<_, _>>()?;
        Ok(Self { parsed: models.into(), ..seller })
    }

    fn models(&self) -> &[Model] {
        self.parsed.get_or_init(|| {
            self.unparsed.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
        })
    }
}

impl Listing<'_> {
    pub(super) fn prices(self) -> Option<Prices> {
        Some(Prices {
            schedule: self.model.schedule.clone()?,
            source: format!("{}, `{}/{}`", self.edition.name, self.seller.id, self.model.id).into(),
            context_window: self.model.context_window,
        })
    }
}
