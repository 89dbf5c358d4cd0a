# What each step of the pipelines asks for, under either engine. A gigabyte of compressed input
# counts as four.
#
#   threads   At most. It asks for four for each gigabyte of all its input.
#   memory    Gigabytes: this many, and `per_held` for each of the input that it holds, such as a
#             list or an index, up to `max_memory`.
#   gpu       Whether a GPU makes it faster, given enough input.
#
# Its time is an hour, and another for every four gigabytes, up to eight. A second attempt asks for
# twice the memory and time, and a third for three times.
host: { threads: 16, memory: 2, per_held: 1.5, max_memory: 64 }
filter: { threads: 8, memory: 2, per_held: 1.1, max_memory: 64, gpu: true }
sketch: { threads: 8, memory: 4 }
search: { threads: 8, memory: 4, per_held: 3, max_memory: 32, gpu: true }
profile: { threads: 8, memory: 2, per_held: 3, max_memory: 8, gpu: true }
count: { threads: 8, memory: 2 }
merge: { threads: 8, memory: 2, per_held: 0.25, max_memory: 16 }
test: { threads: 4, memory: 2 }
pca: { threads: 8, memory: 2 }
# Of 1,000 individuals or more.
large_pca: { threads: 8, memory: 8, gpu: true }
index: { threads: 16, memory: 2, per_held: 4, max_memory: 256 }
map: { threads: 8, memory: 2, per_held: 1.1, max_memory: 256, gpu: true }
