//! Keeps what grows with a conversation, its messages and the referee's memory, as lists in the store.
//!
//! The lists change only when a run ends. Until then the saved run holds its edits to them in place
//! of the whole history. So no save is larger than what the turn itself has added or changed.

use std::collections::BTreeMap;
use std::io::{self, Write};

use remitrun_referee::Memory;
use remitrun_store::{Lease, ListEdit, Store};
use serde::Serialize;
use serde_json::ser::Formatter;

use super::dialogue::Dialogue;
use super::job::read_json;
use super::shown::Shown;
use crate::Error;

/// The list of the dialogue's messages.
pub(super) const MESSAGES: &str = "messages";
/// The list of what the user wrote and was shown. Each other list is one member of the memory.
pub(super) const SHOWN: &str = "shown";

/// The conversation's lists as they are stored. A new conversation has none.
#[derive(Default)]
pub(super) struct History {
    /// How many messages there are.
    messages: usize,
    /// How many texts the user wrote and was shown. No run reads them.
    shown: usize,
    /// The pieces of the memory's JSON.
    memory: BTreeMap<String, Vec<String>>,
}

impl History {
    /// Puts back into a memory and a dialogue what they were saved without.
    /// With no `lists` they were saved whole, and are left as they are.
    pub(super) async fn load(
        store: &Store,
        lease: &Lease,
        lists: Vec<ListEdit>,
        memory: &mut Memory,
        dialogue: &mut Dialogue,
    ) -> Result<Self, Error> {
        let (mut history, mut members) = (Self::default(), Vec::new());
        if lists.is_empty() {
            return Ok(history);
        }
        // The messages that are no longer sent to the model are not read, and nor are the texts shown.
        let left_out = dialogue.left_out();
        let wanted = lists.iter().map(|list| match list.name.as_str() {
            MESSAGES => (MESSAGES, left_out.min(list.stored)..list.stored),
            SHOWN => (SHOWN, 0..0),
            name => (name, 0..list.stored),
        });
        let read = store.lists(lease, &wanted.collect::<Vec<_>>()).await?;
        for (list, stored) in lists.into_iter().zip(read) {
            if list.name == MESSAGES {
                let first = left_out.min(list.stored);
                let all = stored.iter().chain(list.items.iter().map(|(_, added)| added));
                let all = all.map(|message| read_json(lease.run(), message));
                dialogue.restore(first, all.collect::<Result<_, _>>()?);
                history.messages = list.stored;
            } else if list.name == SHOWN {
                history.shown = list.stored;
            } else {
                members.extend((list.length > 0).then(|| joined(&stored, &list)));
                history.memory.insert(list.name, stored);
            }
        }
        *memory = read_json(lease.run(), &format!("{{{}}}", members.join(",")))?;
        Ok(history)
    }

    /// Whether the store has lists that this history builds on.
    pub(super) fn is_stored(&self) -> bool {
        self.messages > 0
    }

    /// How a memory and a dialogue differ from what is stored, and what is added to the texts shown.
    pub(super) fn edits(
        &self,
        memory: &Memory,
        dialogue: &Dialogue,
        shown: &[Shown],
    ) -> serde_json::Result<Vec<ListEdit>> {
        let mut edits = vec![
            appended(MESSAGES, self.messages, dialogue.messages_from(self.messages))?,
            appended(SHOWN, self.shown, shown)?,
        ];

        let mut json = Vec::new();
        memory.serialize(&mut serde_json::Serializer::with_formatter(&mut json, Cutter(0)))?;
        for member in String::from_utf8_lossy(&json).split(NEXT_MEMBER).skip(1) {
            let name = member.split('"').nth(1).unwrap_or_default();
            edits.push(self.compare(format!("memory.{name}"), member.split(NEXT_PIECE)));
        }
        // A member may be left out of the JSON while it is empty.
        for name in self.memory.keys() {
            if !edits.iter().any(|edit| edit.name == *name) {
                edits.push(self.compare(name.clone(), std::iter::empty()));
            }
        }
        Ok(edits)
    }

    fn compare<'a>(&self, name: String, pieces: impl Iterator<Item = &'a str>) -> ListEdit {
        let stored = self.memory.get(&name).map_or(&[][..], Vec::as_slice);
        let mut edit = ListEdit { name, stored: stored.len(), ..ListEdit::default() };
        for (position, piece) in pieces.enumerate() {
            if stored.get(position).is_none_or(|old| old != piece) {
                edit.items.push((position, piece.to_owned()));
            }
            edit.length += 1;
        }
        edit
    }
}

fn appended(name: &str, stored: usize, added: &[impl Serialize]) -> serde_json::Result<ListEdit> {
    let added = added.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    let (length, items) = (stored + added.len(), (stored..).zip(added).collect());
    Ok(ListEdit { name: name.to_owned(), stored, length, items })
}

/// The lists as they will stand once these edits are stored.
pub(super) fn once_stored(edits: &[ListEdit]) -> Vec<ListEdit> {
    let stored = |&ListEdit { ref name, length, .. }: &ListEdit| ListEdit {
        name: name.clone(),
        stored: length,
        length,
        items: Vec::new(),
    };
    edits.iter().map(stored).collect()
}

/// The JSON of one member of the memory, from its stored pieces and the edit to them.
fn joined(stored: &[String], edit: &ListEdit) -> String {
    let mut changed = edit.items.iter().peekable();
    let piece = |position: usize| match changed.next_if(|(at, _)| *at == position) {
        Some((_, piece)) => Some(piece.as_str()),
        None => stored.get(position).map(String::as_str),
    };
    (0..edit.length).filter_map(piece).collect()
}

// JSON never holds these characters unescaped, so they can mark where to cut it.
const NEXT_MEMBER: char = '\u{1e}';
const NEXT_PIECE: char = '\u{1f}';

/// Writes an object's members, with a mark before each and around each item of theirs. It needs to
/// know nothing of the memory but that its members are lists and maps that grow at their ends.
/// It counts how deep it is: the object itself is at depth 1.
struct Cutter(usize);

impl Cutter {
    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.0 += 1;
        out.write_all(if self.0 == 1 { b"" } else { bracket })
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.0 -= 1;
        match self.0 {
            0 => Ok(()),
            1 => out.write_all(&[[NEXT_PIECE as u8].as_slice(), bracket].concat()),
            _ => out.write_all(bracket),
        }
    }

    fn separate(&self, out: &mut (impl Write + ?Sized), is_first: bool) -> io::Result<()> {
        match self.0 {
            1 => return out.write_all(&[NEXT_MEMBER as u8]),
            2 => out.write_all(&[NEXT_PIECE as u8])?,
            _ => {}
        }
        out.write_all(if is_first { b"" } else { b"," })
    }
}

impl Formatter for Cutter {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.separate(out, first)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.separate(out, first)
    }
}
