# Paths are relative to this folder.
proteins: ../data/proteins.faa
labels: ../data/locations.csv
label: location
# A name for each embedder, and what `protlens embed -e` should get.
embedders:
  small: esm2-8m@3,6
  large: esm2-35m@6,9
shards: 4
threads: 2
dim: 64
protlens: protlens
