//! `protlens info`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::fuse::Fusion;
use protlens::io::store::Cache;
use protlens::io::table::TableWriter;
use protlens::io::{AnyModel, Output, check_outputs};
use protlens::kernels::Isa;
use protlens::linalg::Source;
use protlens::pipeline::Model;

type Facts = Vec<(&'static str, String)>;

/// Describe a model file, or this installation and its cache
#[derive(Args)]
#[command(after_help = "Example:\n  protlens info enzymes.safetensors")]
pub(crate) struct Info {
    /// A model from `train`, `signal train` or `fuse fit`
    file: Option<PathBuf>,
    /// Where to write the description
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Info {
    pub(crate) fn run(self) -> Result<()> {
        check_outputs(&self.file, [&self.output])?;
        let facts = match self.file.map(AnyModel::load).transpose()? {
            None => installation()?,
            Some(AnyModel::Signal(model)) => {
                let embedder = model.language().map(|own| {
                    ("embedder", format!("{}, layers {:?}, hash {}", own.location, own.layers, own.hash))
                });
                let facts = [
                    ("kind", "signal".into()),
                    ("architecture", model.architecture().to_string()),
                    ("residues_read", model.window().to_string()),
                ];
                facts.into_iter().chain(embedder).collect()
            }
            Some(AnyModel::Fusion(fusion)) => {
                [vec![("kind", "fusion".into())], fused(fusion.sources(), &fusion)].concat()
            }
            Some(AnyModel::Pipeline(model)) => pipeline(&model),
        };
        let mut table = TableWriter::from(Output::create(&self.output)?);
        table.row(["key", "value"])?;
        facts.iter().try_for_each(|fact| table.row(fact))?;
        table.finish()?.finish()
    }
}

fn installation() -> Result<Facts> {
    let cache = Cache::from_env()?;
    let [size, cap] = <[u64; 2]>::from(cache.bytes()).map(|bytes| format!("{:.3}", bytes as f64 / 1e9));
    Ok(vec![
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("instruction_set", Isa::active().to_string()),
        ("threads", rayon::current_num_threads().to_string()),
        ("cache", cache.folder().display().to_string()),
        ("cache_gb", size),
        ("cache_cap_gb", cap),
    ])
}

fn fused(sources: &[Source], fusion: &Fusion) -> Facts {
    let sources = sources.iter().map(|source| ("source", format!("{}, {} wide", source.name, source.width)));
    sources
        .chain([("fusion", fusion.method().to_string()), ("dimensions", fusion.dim().to_string())])
        .collect()
}

fn pipeline(model: &Model) -> Facts {
    let (head, penalty) = model.head();
    let mut facts = vec![
        ("kind", "pipeline".into()),
        ("label", model.label_name().into()),
        ("training_proteins", model.training_ids().len().to_string()),
    ];
    facts.extend(model.estimate().map(|estimate| ("estimate", estimate.to_string())));
    let embedder = |(location, source): (&String, &Source)| {
        Some(format!("{location}, hash {}", source.origin.as_ref()?.weights.as_ref()?))
    };
    let mut embedders = Vec::from_iter(model.locations().iter().zip(model.sources()).filter_map(embedder));
    embedders.dedup();
    facts.extend(embedders.into_iter().map(|embedder| ("embedder", embedder)));
    facts.extend(fused(model.sources(), model.fusion()));
    facts.extend(
        [("head", head.to_string())]
            .into_iter()
            .chain(penalty.map(|penalty| ("penalty", penalty.to_string()))),
    );
    if let Some(shape) = model.shape() {
        facts.extend(
            [("width", shape.width), ("weights", shape.network().0.size())]
                .map(|(key, size)| (key, size.to_string())),
        );
    }
    facts.extend(model.classes().iter().map(|class| ("class", class.clone())));
    facts
}

/// The closing line of `train`.
pub(crate) fn summary(model: &Model) -> String {
    let sources = Vec::from_iter(model.sources().iter().map(|source| source.name.as_str())).join(", ");
    let task = if model.classes().is_empty() {
        "a regression".into()
    } else {
        format!("{} classes", model.classes().len())
    };
    let estimate = model.estimate().map_or(String::new(), |estimate| format!(": {estimate}"));
    format!("trained {task} on {} proteins with {sources}{estimate}", model.training_ids().len())
}
