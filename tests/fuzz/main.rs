//! Every reader on damaged copies of sound files. It may refuse one, but must not panic or take much memory.
//!
//! `FUZZ_CASES` sets the copies of each file, and `FUZZ_SEED` which they are. A copy that fails stays in
//! `target/tmp/fuzz`. Once it is mended, it goes to `fixtures/finds/READER/`, whose files are read first.

#[path = "../common/mod.rs"]
mod common;
mod mutate;
mod readers;

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::path::{Path, PathBuf};

use common::fixture;
use protlens::io::embeddings::{Contents, EmbeddingWriter, Provenance};
use protlens::random::seeded;
use protlens::tensor::{Precision, Tensor};

/// Refuses what no small file should need, which aborts the tests.
struct Capped;

const CAP: usize = 300 << 20;

// SAFETY: it passes on what the system's allocator gives, or reports failure.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        if layout.size() > CAP { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        if layout.size() > CAP { std::ptr::null_mut() } else { unsafe { System.alloc_zeroed(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()));
    files.sort();
    files
}

/// A folder of sound files for one reader.
struct Corpus {
    name: &'static str,
    folder: PathBuf,
    read: fn(&Path) -> protlens::Result<()>,
}

impl Corpus {
    fn new(name: &'static str, read: fn(&Path) -> protlens::Result<()>, sound: &[PathBuf]) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz").join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        sound.iter().for_each(|file| _ = fs::copy(file, folder.join(file.file_name().unwrap())).unwrap());
        Self { name, folder, read }
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.folder.join(name), text).unwrap();
        self
    }

    /// Damages each file in turn, and reads the `entry` that leads to it.
    fn fuzz(&self, entry: impl Fn(&Path) -> PathBuf) {
        let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
        let mut random = seeded(setting("FUZZ_SEED", 0));
        for file in files_in(self.folder.clone()) {
            let (sound, entry) = (fs::read(&file).unwrap(), entry(&file));
            (self.read)(&entry).unwrap();
            let finds = files_in(fixture("finds").join(self.name)).into_iter();
            let finds = finds.filter(|find| {
                find.to_string_lossy().ends_with(&*file.file_name().unwrap().to_string_lossy())
            });
            let copies = (0..setting("FUZZ_CASES", 500)).map(|_| mutate::mutate(&sound, &mut random));
            for damaged in finds.map(|find| fs::read(find).unwrap()).chain(copies) {
                // Truncating a file would make some file systems wait for the disk.
                fs::remove_file(&file).and_then(|()| fs::write(&file, damaged)).unwrap();
                assert!((self.read)(&entry).err().is_none_or(|error| !error.to_string().is_empty()));
            }
            fs::write(&file, sound).unwrap();
        }
    }
}

#[test]
fn fasta() {
    Corpus::new("fasta", readers::proteins, &[])
        .with("a.faa", "\n>a b\nMKT-ay*\r\nIAK\n>\n>sp|P1|A\nACGT\n")
        .fuzz(Path::to_path_buf);
    let records = ">P1|NEGATIVE|SP|0\nMKKTAIAQAAPK\nSSSSSSSSSOOO\n>P2|ARCHAEA|LIPO|1\nMKKLAGCSS\nLLLLLLOOO\n>P3|EUKARYA|NO_SP|2\nMKLLLLDE\nIIMMMMOO\n";
    Corpus::new("labelled", readers::labelled, &[]).with("a.fasta", records).fuzz(Path::to_path_buf);
}

#[test]
fn labels() {
    Corpus::new("labels", readers::labels, &[])
        .with("a.faa", ">a label=x y set=train\nMKT\n>b [label=z] [set=test] validation=True\nMKV\n")
        .with("b.csv", "Title\nid;label;sequence;set\n\"a\";1,5;MKT;train\nb;-2,25;MKV;valid\nc;NA;;test\n")
        .with("c.tsv", "seq\tclass\nr1\tMKT\tx\nr2\tMKV\ty\n")
        .fuzz(Path::to_path_buf);
}

#[test]
fn embeddings() {
    let mut theirs = files_in(fixture("embeddings"));
    theirs.retain(|file| !file.ends_with("pickled.npy"));
    let corpus = Corpus::new("embeddings", readers::embeddings, &theirs)
        .with("pandas.csv", "Title, 2026\n,protein,0,1,2\n0,a,1.0,2.0,3.0\n1,b,4.0,5.0,6.5\n")
        .with("words.txt", "2 3\na 1.0 2.0 3.0\nb 4.0 5.0 6.5\n");
    let made = Provenance {
        embedder: "e".into(),
        layers: vec![1, 2],
        precision: Precision::Fast,
        weights: None,
        max_length: None,
        shard: "2/3".parse().unwrap(),
    };
    for (name, rows) in [("ours.h5", 1), ("ours.npz", 1), ("ours.npy", 2), ("ours.tsv", 2)] {
        let contents =
            Contents { rows: 2 * rows, width: 4, per_residue: rows > 1, provenance: Some(made.clone()) };
        let mut writer = EmbeddingWriter::create(&corpus.folder.join(name), &contents).unwrap();
        ["a", "b/c"]
            .iter()
            .for_each(|id| writer.push(id, &Tensor::uniform([rows, 4], 1.0, &mut seeded(0))).unwrap());
        writer.finish().unwrap();
    }
    let is_companion = |file: &Path| file.ends_with("ours.ids.txt") || file.ends_with("ours.protlens.json");
    corpus.fuzz(|file| if is_companion(file) { file.with_file_name("ours.npy") } else { file.into() });
}

#[test]
fn embedders() {
    for name in ["esm", "seqvec", "tape", "unirep"] {
        let mut files = files_in(fixture("embedders").join(name));
        files.retain(|file| !file.ends_with("expected.npz"));
        let corpus = Corpus::new(name, readers::embedder, &files);
        corpus.fuzz(|_| corpus.folder.clone());
    }
}

#[test]
fn models() {
    let mut files = files_in(fixture("models/format-1"));
    files.retain(|file| file.extension().unwrap() == "safetensors");
    Corpus::new("models", readers::model, &files).fuzz(Path::to_path_buf);
}
