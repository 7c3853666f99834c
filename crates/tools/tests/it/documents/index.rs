//! The index that is kept between runs.

use std::cell::Cell;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use remitrun_tools::documents::Collection;

use super::{Shelf, best, sources, texts};

/// A file written a moment ago is read again, to be safe. This one has stood for a while.
fn write_settled(shelf: &Shelf, file: &str, text: &str) {
    shelf.write(file, text);
    let written = File::options().write(true).open(shelf.folder().join(file)).unwrap();
    written.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

fn open_counting(shelf: &Shelf) -> (Collection, usize) {
    let read = Cell::new(0);
    let opened = Collection::open(&shelf.folder(), Some(&shelf.index()), None, &|progress| {
        read.set(progress.done)
    });
    (opened.unwrap(), read.get())
}

#[test]
fn only_changed_files_are_read_again() {
    let shelf = Shelf::of::<&str>(&[]);
    ["a.md", "b.md", "c.md"].iter().for_each(|file| write_settled(&shelf, file, "apples"));
    assert_eq!(open_counting(&shelf).1, 3);
    assert_eq!(open_counting(&shelf).1, 0);

    write_settled(&shelf, "a.md", "grapes");
    write_settled(&shelf, "b.yaml", "id: renamed");
    let (opened, read) = open_counting(&shelf);
    assert_eq!((sources(&opened, "apples"), read), (vec!["renamed".into(), "c".into()], 2));

    ["b.yaml", "c.md"].iter().for_each(|file| fs::remove_file(shelf.folder().join(file)).unwrap());
    let (opened, read) = open_counting(&shelf);
    assert_eq!((sources(&opened, "apples"), read), (vec!["b".into()], 1));
}

#[test]
fn an_updated_index_answers_as_a_new_one_does() {
    let words = ["apple", "pear", "plum", "fig", "lime", "\n\n# date\n", "退货", "the"];
    let mut random = fastrand::Rng::with_seed(6);
    let shelf = Shelf::of::<&str>(&[]);
    for _ in 0..40 {
        for _ in 0..3 {
            let file = format!("{}.md", random.u8(..6));
            let text: Vec<_> =
                (0..random.usize(..12)).map(|_| random.choice(words).unwrap()).collect();
            match random.u8(..6) {
                0 => drop(fs::remove_file(shelf.folder().join(file))),
                1 => shelf.write(&file, "---\nstatus: unknown\n---\napple"),
                _ => shelf.write(&file, text.join(" ")),
            }
        }
        let (updated, new) = (shelf.open(Some(&shelf.index())), shelf.open(None));
        assert_eq!((updated.documents(), updated.problems()), (new.documents(), new.problems()));
        words.iter().for_each(|word| assert_eq!(best(&updated, word), best(&new, word)));
    }
}

#[test]
fn an_open_collection_does_not_change_under_its_reader() {
    let shelf = Shelf::of(&[("a.md", "30 days")]);
    let before = shelf.open(Some(&shelf.index()));
    shelf.write("a.md", "14 days");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(texts(&shelf.open(Some(&shelf.index())), "a"), ["14 days"]));
        }
    });
    assert_eq!(texts(&before, "a"), ["30 days"]);
}

#[test]
fn an_index_that_cannot_be_written_is_updated_in_memory() {
    let shelf = Shelf::of::<&str>(&[]);
    write_settled(&shelf, "a.md", "apples");
    open_counting(&shelf);
    let saved = fs::read(shelf.index()).unwrap();
    // Unlike permissions, a folder in the way stops the superuser too.
    fs::create_dir(shelf.index().with_added_extension("draft")).unwrap();
    write_settled(&shelf, "b.md", "apples");
    let (opened, read) = open_counting(&shelf);
    assert_eq!((sources(&opened, "apples").len(), read), (2, 1));
    assert_eq!(fs::read(shelf.index()).unwrap(), saved);
    assert_eq!(
        sources(&shelf.open(Some(&shelf.folder().join("a.md/index.db"))), "apples").len(),
        2
    );
}

#[test]
fn a_damaged_index_is_built_anew() {
    let shelf = Shelf::of::<&str>(&[]);
    write_settled(&shelf, "a.md", "apples");
    open_counting(&shelf);
    let sound = fs::read(shelf.index()).unwrap();
    for damaged in [&b"not an index"[..], &sound[..sound.len() / 2], b""] {
        fs::write(shelf.index(), damaged).unwrap();
        let (opened, read) = open_counting(&shelf);
        assert_eq!((sources(&opened, "apples"), read), (vec!["a".into()], 1));
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_a_circle() {
    use std::os::unix::fs::symlink;
    let shelf = Shelf::of(&[("a/b.md", "apples")]);
    for (target, link) in [("..", "a/up"), ("a/b.md", "c.md"), ("nowhere", "d.md")] {
        symlink(target, shelf.folder().join(link)).unwrap();
    }
    let opened = shelf.open(None);
    assert_eq!(sources(&opened, "apples"), ["a/b", "c"]);
    assert!(super::problems(&opened)[0].starts_with("d.md: cannot be read: no such file"));
}
