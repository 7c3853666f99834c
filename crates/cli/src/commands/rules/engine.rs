//! `remit rules engine`.

use std::io::{self, BufRead, BufReader, Read, Write};

use remitrun_rules::{Engine, MAX_INPUT_BYTES, Operators};

use crate::error::{Result, Status};
use crate::input::skip_line;

const BUFFER: usize = 64 << 10;

/// Speak the format's engine protocol: a JSON command a line in, a reply a line out
#[derive(clap::Args)]
pub(super) struct Args {
    /// Add the format's three test operators
    #[arg(long)]
    conformance_operators: bool,
    /// Add Remit's three operators and the `expr` short form
    #[arg(long)]
    extensions: bool,
}

pub(super) fn run(args: Args) -> Result {
    let operators = if args.extensions { Operators::REMIT } else { Operators::NONE };
    let mut engine = Engine::new(if args.conformance_operators {
        operators.with_conformance()
    } else {
        operators
    });
    let (mut input, mut output) =
        (BufReader::with_capacity(BUFFER, io::stdin().lock()), io::stdout().lock());
    let (mut line, mut replies) = (Vec::new(), Vec::new());
    while input.by_ref().take(MAX_INPUT_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        engine.answer(&line, &mut replies);
        if line.len() > MAX_INPUT_BYTES && !line.ends_with(b"\n") {
            output.write_all(&std::mem::take(&mut replies))?;
            skip_line(&mut input)?;
        }
        line.clear();
        // Replies are held back only while the next command is already here.
        if replies.len() > BUFFER || !input.buffer().contains(&b'\n') {
            output.write_all(&replies)?;
            replies.clear();
        }
    }
    Ok(Status::OK)
}
