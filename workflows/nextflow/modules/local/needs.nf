// A task's `meta`, with what workflows/resources.yml has it ask for.
def metaOf(id, step, streamed, held) {
    def rule = new org.yaml.snakeyaml.Yaml().load(file("${moduleDir}/../../../resources.yml").text)[step]
    def size = gigabytes([streamed, held])
    def memory = [rule.memory + (rule.per_held ?: 0) * gigabytes(held), rule.max_memory ?: rule.memory].min()
    def needs = [
        threads: [1 + (4 * size).intValue(), rule.threads].min(),
        gigabytes: Math.round(memory.doubleValue()),
        hours: [1 + (size / 4).intValue(), 8].min(),
        gpu: rule.gpu && size >= params.gpu_min_gb.toString().toInteger(),
    ]
    // On resuming, Nextflow takes the same files in another order for the same input. It does look
    // at `meta`, so the order goes there.
    return [id: id.toString(), needs: needs, order: listed([streamed, held]).collect { entry -> entry.toUriString() }.join('\n').md5()]
}

def gigabytes(files) {
    return listed(files).sum(0) { entry -> entry.size() * (entry.name ==~ /.*\.(b?gz|zst|u?bam)/ ? 4 : 1) } / 1e9
}

// Groovy's `flatten` would take a path apart.
def listed(files) {
    return files instanceof Collection ? files.collectMany { entry -> listed(entry) } : [files]
}
