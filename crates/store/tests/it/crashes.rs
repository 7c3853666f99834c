//! Workers that are killed, and a database that is.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use remitrun_store::*;

use crate::place::{Place, eventually};
use crate::samples::*;

on_both!(a_killed_worker_loses_nothing_that_it_acknowledged);

/// Set in the copy of this test that plays the worker.
const WORKER: &str = "REMIT_TEST_WORKER_STORE";

async fn a_killed_worker_loses_nothing_that_it_acknowledged(place: &Place) {
    if let Ok(url) = std::env::var(WORKER) {
        // The worker never gets to clean up after itself.
        std::fs::remove_dir(place.root.path()).unwrap();
        return work_until_killed(&url).await;
    }
    let store = place.open().await;
    let mut worker = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .args(["--include-ignored", "--nocapture"])
        .env(WORKER, &place.url)
        .current_dir(place.root.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut runs = lines.filter_map(|line| Some(line.split_once("logged ")?.1.to_owned()));
    let mut acknowledged: Vec<_> = runs.by_ref().take(50).collect();
    assert!(is_busy(&store, "next", Some("chat")).await);
    assert_eq!(writes(&store).await, [WriteStatus::Sent]);

    worker.kill().unwrap();
    worker.wait().unwrap();
    acknowledged.extend(runs);
    assert!(logged(&store, &LogFilter::default()).await.starts_with(&acknowledged));
    if !place.url.starts_with("sqlite:") {
        // The server takes a moment to see that the connection has closed.
        eventually(async || store.abandoned(10).await.unwrap().pop()).await;
    }
    assert_eq!(writes(&store).await, [WriteStatus::Unknown]);
    assert_eq!(store.abandoned(10).await.unwrap()[0].state.as_deref(), Some("sending"));
    let held = lease(&store, "r", Some("chat")).await;
    assert_eq!(store.commit(&held, writing("w")).await, Err(Error::AlreadyJournalled("w".into())));
}

async fn work_until_killed(url: &str) {
    let store = Store::open(url, Path::new("")).await.unwrap();
    let held = lease(&store, "r", Some("chat")).await;
    store.commit(&held, writing("w")).await.unwrap();
    for run in 0..u64::MAX {
        store.append_log(&entry(&run.to_string())).await.unwrap();
        println!("logged {run}");
    }
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL's programs, in REMIT_TEST_POSTGRES_BIN"]
async fn leases_outlast_a_crash_of_the_server_unless_another_worker_takes_them() {
    let programs = remitrun_testkit::provided("REMIT_TEST_POSTGRES_BIN");
    let server = Server::start(programs.into());
    let place = Place::on_server(format!(
        "postgres://remit@/postgres?host={}",
        server.folder.path().display()
    ));

    // The first worker has a runtime of its own, which stands still unless the test drives it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (one, taken, kept) = on(&runtime, async {
        let one = place.open().await;
        let (taken, kept) = (lease(&one, "taken", None).await, lease(&one, "kept", None).await);
        one.commit(&taken, writing("w1")).await.unwrap();
        (one, taken, kept)
    });
    let two = place.open().await;
    assert!(is_busy(&two, "taken", None).await);

    server.control("restart");
    // The first worker is given a few seconds to come back, and lets them pass.
    let new = eventually(async || two.lease(&scope("ada"), "taken", None).await.unwrap()).await;
    assert_eq!(writes(&two).await, [WriteStatus::Unknown]);
    on(&runtime, async {
        assert_eq!(one.commit(&taken, writing("w2")).await, Err(Error::LeaseLost));
        one.commit(&kept, running("going on")).await.unwrap();
    });
    two.commit(&new, finished("handed off")).await.unwrap();
    // The first worker shows itself again.
    eventually(async || {
        on(&runtime, async { tokio::time::sleep(std::time::Duration::from_millis(20)).await });
        two.abandoned(10).await.unwrap().is_empty().then_some(())
    })
    .await;
    assert!(is_busy(&two, "kept", None).await);
    runtime.shutdown_background();
}

fn on<T: Send>(runtime: &tokio::runtime::Runtime, work: impl Future<Output = T> + Send) -> T {
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join().unwrap())
}

/// A PostgreSQL server of the test's own, on a socket in its folder.
#[cfg(unix)]
struct Server {
    programs: PathBuf,
    folder: tempfile::TempDir,
    /// The server refuses to run as root.
    needs_user: bool,
}

#[cfg(unix)]
impl Server {
    fn start(programs: PathBuf) -> Self {
        use std::os::unix::fs::MetadataExt;
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let needs_user = folder.path().metadata().unwrap().uid() == 0;
        if needs_user {
            assert!(
                Command::new("chown")
                    .arg("postgres")
                    .arg(folder.path())
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let server = Self { programs, folder, needs_user };
        assert!(server.run("initdb", &["--username=remit", "--auth=trust", "--no-sync"]));
        server.control("start");
        server
    }

    fn control(&self, action: &str) {
        let options =
            format!("--options=-h '' -p 5432 -k {} -c fsync=off", self.folder.path().display());
        assert!(self.run("pg_ctl", &[action, "--wait", "--mode=immediate", "--log=log", &options]));
    }

    fn run(&self, program: &str, arguments: &[&str]) -> bool {
        let mut command = Command::new(if self.needs_user { "runuser" } else { "env" });
        if self.needs_user {
            command.args(["-u", "postgres", "--"]);
        }
        command.arg(self.programs.join(program)).args(arguments).env("PGDATA", "data");
        command.current_dir(self.folder.path()).stdout(Stdio::null()).status().unwrap().success()
    }
}

#[cfg(unix)]
impl Drop for Server {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }
}
