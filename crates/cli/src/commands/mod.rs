//! The commands. Each module has `Args`, whose comment is its help, and `run`.

mod audit;
mod chat;
mod check;
mod completions;
mod confirm;
mod cost;
mod docs;
mod erase;
mod eval;
mod init;
mod init_from;
mod init_openapi;
mod lab;
mod log;
mod mcp;
mod prices;
mod probe;
mod proxy;
mod resolve;
mod rules;
mod run;
mod schema;
mod serve;
mod smoke;
mod stub;
mod test;

use crate::error::Result;
use crate::options::Global;

macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($name(Box<$module::Args>),)*
        }

        impl Command {
            pub(crate) async fn run(self, global: &Global) -> Result {
                match self {
                    $(Self::$name(args) => Box::pin($module::run(*args, global)).await,)*
                }
            }
        }
    };
}

// In the order of `remit --help`.
commands! {
    Init => init,
    Check => check,
    Run => run,
    Chat => chat,
    Confirm => confirm,
    Resolve => resolve,
    Test => test,
    Probe => probe,
    Stub => stub,
    Smoke => smoke,
    Eval => eval,
    Serve => serve,
    Proxy => proxy,
    Mcp => mcp,
    Lab => lab,
    Audit => audit,
    Log => log,
    Cost => cost,
    Erase => erase,
    Prices => prices,
    Rules => rules,
    Docs => docs,
    Schema => schema,
    Completions => completions,
}
