//! `--shard`, and folders of shards as a source.

use crate::train::with_data;

fn sorted_rows(tables: &[String]) -> Vec<&str> {
    let mut rows = Vec::from_iter(tables.iter().flat_map(|table| table.lines().skip(1)));
    rows.sort_unstable();
    rows
}

#[test]
fn shards_give_the_rows_of_a_single_run() {
    let folder = with_data();
    folder.write("odd.faa", ">P3\nMKTAYIAKQRQISFV\n>\nMKVLAAGIVGLLLAS\n>empty\n");
    folder.run("train data.faa -e model -o m");
    folder.run("embed data.faa -e model -o e.npy");
    folder.run("train data.faa -x e.npy -o x");
    let commands = ["signal predict", "embed -e model", "embed -e model --per-residue", "predict m"];
    let commands = commands.map(|command| format!("{command} data.faa odd.faa example.faa"));
    for command in commands.into_iter().chain(["predict x -x e.npy".into()]) {
        let (whole, shards) =
            (folder.run(&command), [1, 2, 3, 4].map(|i| folder.run(&format!("{command} --shard {i}/4"))));
        assert_eq!(sorted_rows(&shards), sorted_rows(std::slice::from_ref(&whole)), "{command}");
        assert!(
            shards.iter().all(
                |shard| shard.lines().next() == whole.lines().next() && 3 * shard.len() > whole.len() / 2
            )
        );
    }
}

#[test]
fn a_folder_of_shards_is_one_source_even_if_some_are_empty() {
    let folder = with_data();
    folder.write("two.faa", ">a\nMKTAYIAK\n>b\nPROTEIN\n");
    folder.run("embed two.faa -e model -o whole.npy");
    folder.run("fuse fit whole.npy --method concat -o fit");
    for format in ["h5", "npz", "npy", "tsv"] {
        std::fs::create_dir(folder.path(format)).unwrap();
        (1..=3).for_each(|i| {
            _ = folder.run(&format!("embed two.faa -e model --shard {i}/3 -o {format}/{i}.{format}"))
        });
        assert_eq!(
            folder.run(&format!("fuse apply fit {format}")),
            folder.run("fuse apply fit whole.npy"),
            "{format}"
        );
    }
}

#[test]
fn a_shard_out_of_range_is_bad_usage() {
    let folder = crate::Folder::new();
    for shard in ["0/4", "5/4", "1/0", "2"] {
        assert!(
            folder.exits(2, &format!("signal predict example.faa --shard {shard}")).1.contains("from 1 to N")
        );
    }
}

#[test]
fn a_folder_takes_only_a_whole_set_of_like_shards() {
    let folder = with_data();
    std::fs::create_dir(folder.path("s")).unwrap();
    let embed = |i, more| folder.run(&format!("embed data.faa -e model --shard {i}/3 -o s/{i}.h5{more}"));
    let fit = "fuse fit s --method concat -o fit";
    embed(1, "");
    embed(3, "");
    folder.fails(fit, &["shard 2/3 is missing"]);
    folder.run("fuse fit s/1.h5,s/3.h5 --method concat -o fit");
    embed(2, " --max-length 10");
    folder.fails(fit, &["--max-length"]);
    folder.fails("fuse apply fit s/2.h5", &["--max-length"]);
    embed(2, "");
    folder.run(fit);
    folder.fails("fuse apply fit s -o s/fused.tsv", &["would be read as a shard"]);
    assert!(!folder.exits(0, "signal predict example.faa --shard 50/60").1.contains("warning"));
}
