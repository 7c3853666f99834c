//! The signals that reload and stop a server.

use tokio::sync::mpsc;

use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has SIGHUP"))]
    Reload,
    Stop,
}

pub(crate) fn listen() -> Result<mpsc::Receiver<Signal>> {
    let (sender, receiver) = mpsc::channel(1);
    #[cfg(unix)]
    let sources = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            (signal(SignalKind::hangup())?, Signal::Reload),
            (signal(SignalKind::terminate())?, Signal::Stop),
            (signal(SignalKind::interrupt())?, Signal::Stop),
        ]
    };
    #[cfg(windows)]
    let sources = [(tokio::signal::windows::ctrl_c()?, Signal::Stop)];
    for (mut source, meaning) in sources {
        let sender = sender.clone();
        tokio::spawn(async move {
            while source.recv().await.is_some() && sender.send(meaning).await.is_ok() {}
        });
    }
    Ok(receiver)
}

/// Waits for any signal, for a server that has nothing to reload.
pub(crate) fn stop() -> Result<impl Future<Output = ()>> {
    let mut signals = listen()?;
    Ok(async move { _ = signals.recv().await })
}
