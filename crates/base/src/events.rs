//! Splits a stream of server-sent events, wherever its chunks happen to end.

use std::time::Duration;

/// One event that has data.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// What its `event` line says, or nothing.
    pub name: Vec<u8>,
    /// Its `data` lines, joined by line breaks.
    pub data: Vec<u8>,
}

/// A stream that is being read.
#[derive(Debug, Default)]
pub struct Events {
    line: Vec<u8>,
    event: Event,
    /// The id of the event that is being read. It counts only once that event is whole.
    id: Option<String>,
    last_id: Option<String>,
    retry: Option<Duration>,
    after_return: bool,
}

impl Events {
    /// Takes in more of the stream, and gives each event that it completes.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<Event> {
        let mut complete = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let after_return = std::mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if after_return => {}
                [start @ .., b'\n' | b'\r'] => {
                    self.line.extend_from_slice(start);
                    complete.extend(self.end_line());
                    self.line.clear();
                }
                unfinished => self.line.extend_from_slice(unfinished),
            }
        }
        complete
    }

    /// How much of an unfinished event is held, for a reader that has a limit.
    pub fn held_bytes(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    /// The id after which the server can resume this stream.
    pub fn last_id(&self) -> Option<&str> {
        self.last_id.as_deref().filter(|id| !id.is_empty())
    }

    /// How long the server asks a client to wait before it connects again.
    pub fn retry(&self) -> Option<Duration> {
        self.retry
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let text = |value: &[u8]| String::from_utf8_lossy(value.trim_ascii()).into_owned();
        if let Some(data) = line.strip_prefix(b"data:") {
            self.event.data.extend_from_slice(data);
            self.event.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.event.name = name.trim_ascii().into();
        } else if let Some(id) = line.strip_prefix(b"id:") {
            self.id = Some(text(id));
        } else if let Some(retry) = line.strip_prefix(b"retry:") {
            self.retry = text(retry).parse().ok().map(Duration::from_millis).or(self.retry);
        } else if line.is_empty() {
            self.last_id = self.id.take().or(self.last_id.take());
            let Event { name, data } = std::mem::take(&mut self.event);
            let data = data.trim_ascii().to_vec();
            return (!data.is_empty()).then_some(Event { name, data });
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream = b": ping\r\n\r\nevent: message\r\ndata:[1,\r\ndata:2]\r\n\r\n\
            retry: 20\nid: 7\ndata:3\r\rid: 8\ndata:cut";
        let expected = [("message", "[1,\n2]"), ("", "3")]
            .map(|(name, data)| Event { name: name.into(), data: data.into() });
        for size in 1..=stream.len() {
            let mut events = Events::default();
            let found: Vec<_> = stream.chunks(size).flat_map(|chunk| events.push(chunk)).collect();
            assert_eq!(found, expected, "in chunks of {size}");
            assert_eq!(events.last_id(), Some("7"));
            assert_eq!(events.retry(), Some(Duration::from_millis(20)));
        }
    }
}
