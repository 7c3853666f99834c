//! Collections of documents, from files on disk to passages.

mod formats;
mod index;
mod metadata;
mod recall;
mod search;

use std::fs;
use std::path::{Path, PathBuf};

use remitrun_tools::documents::{Collection, Passage};
use tempfile::TempDir;

/// A folder of documents, with room beside it for an index.
struct Shelf(TempDir);

impl Shelf {
    fn of<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Self {
        let shelf = Self(TempDir::new().unwrap());
        fs::create_dir(shelf.folder()).unwrap();
        files.iter().for_each(|(file, bytes)| shelf.write(file, bytes));
        shelf
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("help")
    }

    fn index(&self) -> PathBuf {
        self.0.path().join(".remit/help.db")
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn open(&self, index: Option<&Path>) -> Collection {
        Collection::open(&self.folder(), index, None, &|_| {}).unwrap()
    }
}

fn collection<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Collection {
    Shelf::of(files).open(None)
}

fn best(collection: &Collection, query: &str) -> Vec<Passage> {
    collection.search(query, 5, &|_| true).unwrap()
}

fn sources(collection: &Collection, query: &str) -> Vec<String> {
    best(collection, query).into_iter().map(|passage| passage.source).collect()
}

fn texts(collection: &Collection, id: &str) -> Vec<String> {
    collection.read(id).unwrap().into_iter().map(|passage| passage.text).collect()
}

fn problems(collection: &Collection) -> Vec<String> {
    collection.problems().iter().map(ToString::to_string).collect()
}
