//! Kills, full disks and shared caches, for each long command.
#![cfg(unix)]

use std::process::Stdio;
use std::time::Instant;

use protlens::random::seeded;
use rand::RngExt;

use crate::Folder;
use crate::train::with_data;

/// Each writes the file that it names last.
const JOBS: [&str; 15] = [
    "signal predict many.faa --relevance out.more -o out.tsv",
    "signal train labelled.fasta --epochs 2 -o out.model",
    "signal crossval labelled.fasta --epochs 1 -o out.tsv",
    "embed data.faa example.faa -e model -o out.h5",
    "embed data.faa example.faa -e model -o out.npz",
    "embed data.faa example.faa -e model --per-residue -o out.npy",
    "fuse fit e.npy --method one-to-n -o out.model",
    "fuse apply fit e.npy -o out.h5",
    "mi e.npy --dim 4 -o out.more --correlations out.tsv",
    "train data.faa -e model -o out.model",
    "train data.faa --valid data.faa -e model@1 --head dme --width 8 --epochs 2 -o out.model",
    "compare data.faa -e model@1,2 --head logistic,neighbours -o out.more --report out.html",
    "predict m data.faa example.faa -o out.tsv",
    "eval m data.faa -o out.more --report out.html",
    "explain m example.faa -o out.tsv.gz",
];

/// Hands `check` each job, its output's name, and that output from an undisturbed run with an empty cache.
fn for_each_job(check: impl Fn(&Folder, &str, &str, &[u8], std::time::Duration)) {
    let folder = with_data();
    folder.write("many.faa", folder.read("example.faa").repeat(20));
    folder.write("labelled.fasta", crate::signal_train::labelled(48));
    for setup in [
        "embed data.faa -e model@1,2 -o e.npy",
        "fuse fit e.npy --method svd -o fit",
        "train data.faa -e model -o m --no-cache",
    ] {
        folder.run(setup);
    }
    let clean = folder.names();
    let tidy = || {
        let _ = std::fs::remove_dir_all(folder.path("cache"));
        folder
            .names()
            .iter()
            .filter(|name| name.starts_with("out."))
            .for_each(|name| _ = std::fs::remove_file(folder.path(name)));
    };
    for job in JOBS {
        let (output, started) = (job.rsplit(' ').next().unwrap(), Instant::now());
        folder.run(job);
        let (expected, time) = (folder.bytes(output), started.elapsed());
        tidy();
        folder.write(output, "older");
        check(&folder, job, output, &expected, time);
        folder.run(job);
        assert!(folder.bytes(output) == expected, "{job}: the rerun differs");
        tidy();
        assert_eq!(folder.names(), clean, "{job}: something is left");
    }
}

#[test]
fn a_kill_leaves_the_older_output_or_a_whole_new_one() {
    for_each_job(|folder, job, output, expected, time| {
        let mut random = seeded(job.len() as u64);
        for _ in 0..4 {
            let mut child = folder.start_to_kill(job);
            std::thread::sleep(time.mul_f64(random.random()));
            child.kill().and_then(|()| child.wait()).unwrap();
            assert!([b"older", expected].contains(&&*folder.bytes(output)), "{job}");
        }
    });
}

/// A cap on the size of files makes writes fail part-way, as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_is_an_error_that_costs_no_older_output() {
    for_each_job(|folder, job, output, expected, _| {
        for blocks in [0, 1, (expected.len() - 1) / 1024] {
            let result = folder.process(&format!("trap '' XFSZ; ulimit -f {blocks}"), job).output().unwrap();
            let message = String::from_utf8_lossy(&result.stderr);
            assert!(result.status.code() == Some(1) && message.contains("too large"), "{job}: {message}");
            assert!(message.lines().all(|line| line.starts_with("protlens: ")), "{job}: {message}");
            assert_eq!(folder.read(output), "older", "{job}");
        }
    });
}

#[test]
fn runs_share_one_cache_and_even_one_output() {
    for_each_job(|folder, job, output, expected, _| {
        let start = |_| {
            folder
                .process("", job)
                .env("PROTLENS_CHECKPOINT_SECONDS", "0")
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        for child in [0, 1, 2].map(start) {
            let result = child.wait_with_output().unwrap();
            assert!(result.status.success(), "{job}: {}", String::from_utf8_lossy(&result.stderr));
        }
        assert!(folder.bytes(output) == expected, "{job}");
    });
}
