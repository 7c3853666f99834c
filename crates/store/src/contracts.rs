//! The contracts that have run, kept so that an old log entry can be explained.

use jiff::Timestamp;

use crate::Store;
use crate::db::{Row, params};
use crate::error::{Error, Result};

/// A contract as it was when it ran.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptContract {
    /// The assistant's name.
    pub assistant: String,
    /// The contract's version.
    pub version: u32,
    /// The digest of its content.
    pub digest: String,
    /// Its content.
    pub content: String,
    /// When it was first kept.
    pub time: Timestamp,
}

impl Store {
    /// Keeps a contract that is about to run.
    ///
    /// When `deployed`, it is refused if its version has run with other content, unless this
    /// content was deployed before that.
    pub async fn keep_contract(
        &self,
        assistant: &str,
        version: u32,
        digest: &str,
        content: &str,
        deployed: bool,
    ) -> Result<()> {
        let mut session = self.database().transaction().await?;
        session.lock("contracts")?;
        let sql = "select digest, deployed from contracts where assistant = ?1 and version = ?2";
        let read = |row: &mut Row<'_>| Ok((row.string()?, row.integer()? != 0));
        let kept = session.all(sql, params![assistant, version], read).await?;
        if kept.iter().any(|(kept, was_deployed)| kept == digest && (*was_deployed || !deployed)) {
            return Ok(());
        }
        if deployed && kept.iter().any(|(kept, _)| kept != digest) {
            return Err(Error::VersionUsed { assistant: assistant.to_owned(), version });
        }
        let sql = "insert into contracts (assistant, version, digest, deployed, time, content)
            values (?1, ?2, ?3, ?4, ?5, ?6)
            on conflict (assistant, version, digest) do update set deployed = ?4";
        session
            .execute(sql, params![assistant, version, digest, deployed, Timestamp::now(), content])
            .await?;
        session.commit().await
    }

    /// The contract that has this digest.
    pub async fn contract(&self, digest: &str) -> Result<Option<KeptContract>> {
        let sql =
            "select assistant, version, digest, content, time from contracts where digest = ?1";
        let read = |row: &mut Row<'_>| {
            Ok(KeptContract {
                assistant: row.string()?,
                version: row.count()?,
                digest: row.string()?,
                content: row.string()?,
                time: row.time()?,
            })
        };
        self.database().session().await?.first(sql, params![digest], read).await
    }
}
