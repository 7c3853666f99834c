//! What can go wrong in the store.

/// The result of an operation on the store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the store did not do what was asked. No message holds a password or working state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("the store's URL {0}")]
    Url(&'static str),
    #[error("the store cannot be opened: {0}")]
    Postgres(#[from] remitrun_connect::Error),
    #[error("the store `{store}` has format {found}, and this remit knows formats up to {known}")]
    Newer { store: String, found: i64, known: i64 },
    #[error("the store `{store}` cannot be written: its disk is full")]
    Full { store: String },
    #[error("the store `{store}` cannot be written: it is read-only")]
    ReadOnly { store: String },
    #[error("the store `{store}` is not available: {cause}")]
    Unavailable { store: String, cause: String },
    #[error("the store `{store}` is damaged, or is not remit's: {cause}")]
    Damaged { store: String, cause: String },
    #[error("the store `{store}` failed: {cause}")]
    Database { store: String, cause: String },
    #[error("this worker no longer holds the run")]
    LeaseLost,
    #[error("the run `{0}` belongs to another actor, assistant or conversation")]
    ForeignRun(String),
    #[error("the confirmation is unknown, used or expired")]
    ConfirmationGone,
    #[error("the write `{0}` is in the journal already, so it may have been sent")]
    AlreadyJournalled(String),
    #[error("a quota has no room for the write")]
    QuotaSpent(usize),
    #[error("nothing was erased, since nobody knows what became of a write of the run `{}`", .0.join("`, `"))]
    UnknownWrites(Vec<String>),
    #[error("nothing was erased, since a run that concerns this person is under way")]
    PersonBusy,
    #[error("nothing was erased, since several tenants have an actor with this id: `{}`", .0.join("`, `"))]
    SeveralTenants(Vec<String>),
    #[error("the model `{0}` has no price, so the spend cap cannot be kept")]
    Unpriced(String),
    #[error("version {version} of `{assistant}` has already run with other content")]
    VersionUsed { assistant: String, version: u32 },
}

impl Error {
    /// What to do about it, where there is advice to give.
    pub fn help(&self) -> Option<&'static str> {
        Some(match self {
            Self::Url(_) => "write `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/DATABASE`",
            Self::Postgres(error) => error.help(),
            Self::Newer { .. } => "upgrade remit; the store was left as it is",
            Self::Full { .. } => "free some space; what was saved before is intact",
            Self::ReadOnly { .. } => "make it writable, or name another store in `REMIT_STORE`",
            Self::Unavailable { .. } => "check `store` in remit.yaml, and `REMIT_STORE`",
            Self::Damaged { .. } => "restore a backup, or name another store in `REMIT_STORE`",
            Self::UnknownWrites(_) => "find out, and record it with `remit resolve`",
            Self::PersonBusy => "try again when it has ended",
            Self::SeveralTenants(_) => {
                "name one tenant, or ask for all; an empty name stands for no tenant"
            }
            Self::Unpriced(_) => "give the model a price under its provider's `prices`",
            Self::VersionUsed { .. } => "raise the contract's `version`",
            _ => return None,
        })
    }
}

/// A database's failure, before the store's location is known.
#[derive(Debug)]
pub(crate) enum Fault {
    Full,
    ReadOnly,
    Unavailable(String),
    Damaged(String),
    Other(String),
}

impl Fault {
    pub(crate) fn at(self, location: &str) -> Error {
        let store = location.to_owned();
        match self {
            Self::Full => Error::Full { store },
            Self::ReadOnly => Error::ReadOnly { store },
            Self::Unavailable(cause) => Error::Unavailable { store, cause },
            Self::Damaged(cause) => Error::Damaged { store, cause },
            Self::Other(cause) => Error::Database { store, cause },
        }
    }

    /// A stored value is not what Remit writes there.
    pub(crate) fn unreadable(what: &str) -> Self {
        Self::Damaged(format!("{what} cannot be read"))
    }
}
