//! Reads a PDF, in a process of its own where the program allows it.
//!
//! The PDF library panics on many faults, and a file can make it recurse or allocate without end.

use std::io::{self, Read, Write};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use pdf_extract::Document;

use super::Outline;
use super::pdf_layout::Layout;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_MEMORY_MIB: u64 = 2048;
/// The reader's exit status when it has grown past that.
const TOO_LARGE: i32 = 3;
/// Set for the process that reads a PDF.
const READER: &str = "REMIT_PDF_READER";
const DAMAGED: &str = "the PDF is damaged, or uses something that cannot be read";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Has each PDF read by a child process, so that no file can crash or stall this one.
///
/// Call it first thing in `main`. The child is the same program, and in it this call does not return.
/// Without it, PDFs are read on a thread: a panic is caught, but an overflow of the stack is not.
pub fn isolate_pdf_reading() {
    if std::env::var_os(READER).is_some() {
        process::exit(serve().is_err().into());
    }
    if let Ok(program) = std::env::current_exe() {
        let _ = PROGRAM.set(program);
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Outline, String> {
    if !bytes[..bytes.len().min(1024)].windows(5).any(|window| window == b"%PDF-") {
        return Err("the file is not a PDF".into());
    }
    let in_child = PROGRAM.get().and_then(|program| read_in_child(program, bytes).ok());
    in_child.unwrap_or_else(|| read_on_thread(bytes.to_owned()))
}

fn serve() -> io::Result<()> {
    thread::spawn(watch_memory);
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    io::stdout().write_all(&serde_json::to_vec(&read_on_thread(bytes))?)?;
    io::stdout().flush()
}

/// Ends the reader if it grows too large. Only Linux says how large it is.
fn watch_memory() -> Option<()> {
    loop {
        thread::sleep(Duration::from_millis(50));
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let kib: u64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
        if kib > MAX_MEMORY_MIB << 10 {
            process::exit(TOO_LARGE);
        }
    }
}

/// The outer error says that no child could be started. The child keeps the time limit itself.
fn read_in_child(program: &Path, bytes: &[u8]) -> io::Result<Result<Outline, String>> {
    let mut command = Command::new(program);
    let mut child = command
        .env(READER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // It reads all before it writes. If it dies instead, its output shows that.
    let _ = child.stdin.take().map(|mut input| input.write_all(bytes));
    let output = child.wait_with_output()?;
    if output.status.code() == Some(TOO_LARGE) {
        return Ok(Err(format!("reading the PDF takes more than {MAX_MEMORY_MIB} MiB of memory")));
    }
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Err(DAMAGED.into())))
}

fn read_on_thread(bytes: Vec<u8>) -> Result<Outline, String> {
    let (sender, receiver) = mpsc::channel();
    let reader = thread::Builder::new().name("pdf".into()).stack_size(8 << 20);
    let started = reader.spawn(move || {
        sender
            .send(catch_unwind(|| extract(&bytes)).unwrap_or_else(|_| Err(DAMAGED.into())))
            .is_ok()
    });
    started.map_err(|cause| format!("cannot be read: {cause}"))?;
    let too_slow = |_| format!("reading the PDF takes more than {} seconds", TIME_LIMIT.as_secs());
    receiver.recv_timeout(TIME_LIMIT).map_err(too_slow)?
}

fn extract(bytes: &[u8]) -> Result<Outline, String> {
    let damaged = |cause: &dyn std::fmt::Display| {
        format!("the PDF is damaged: {}", cause.to_string().to_lowercase())
    };
    let mut document = Document::load_mem(bytes).map_err(|cause| damaged(&cause))?;
    if document.is_encrypted() && document.decrypt("").is_err() {
        return Err("the PDF has a password".into());
    }
    if document.get_pages().is_empty() {
        return Err(damaged(&"it has no pages"));
    }
    let mut layout = Layout::default();
    pdf_extract::output_doc(&document, &mut layout).map_err(|cause| damaged(&cause))?;
    let outline = layout.finish();
    if outline.blocks.is_empty() {
        return Err("the PDF holds no text; a scan needs text recognition (OCR) first".into());
    }
    Ok(outline)
}
