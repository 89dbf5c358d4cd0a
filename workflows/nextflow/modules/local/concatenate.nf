// Joins files in order. It runs within Nextflow, since a cluster's job would wait longer than it works.
process CONCATENATE {
    tag "${name}"
    executor 'local'

    input:
    val name
    val parts
    val has_headers

    output:
    path "${name}"

    exec:
    task.workDir.resolve(name).withOutputStream { whole ->
        parts.eachWithIndex { part, place ->
            if (has_headers) {
                whole << part.readLines('UTF-8').drop(place ? 1 : 0).collect { line -> line + '\n' }.join('').getBytes('UTF-8')
            }
            else {
                part.withInputStream { bytes -> whole << bytes }
            }
        }
    }
}

// From [meta, file] to the files in the order of the list `ids`, or to nothing if there are none.
def inOrder(parts, ids) {
    return parts
        .toList()
        .filter { all -> all }
        .map { all -> all.collectEntries { meta, part -> [meta.id, part] } }
        .merge(ids) { files, order -> order.collect { id -> files[id.toString()] } }
}
