// Help and checks, from nextflow_schema.json.

def sections(pipelines) {
    def schema = new groovy.json.JsonSlurperClassic().parseText(file("${moduleDir}/../../../../nextflow_schema.json").text)
    return (['common', 'nextflow'] + pipelines).collect { name -> schema['$defs'][name] }
}

def help(pipelines) {
    def texts = sections(pipelines).collect { section ->
        def lines = section['properties'].sort().collect { name, rule ->
            def choices = rule['enum'] ? ": ${rule['enum'].join(', ')}" : ''
            "  --${name.padRight(19)}${rule.description}${choices}${rule['default'] ? " [default: ${rule['default']}]" : ''}\n"
        }
        "${section.title}:\n${lines.join('')}"
    }
    def usage = 'Usage: nextflow run SEQSLUICE --input sheet.csv [--pipeline radseq] [-profile slurm,apptainer,gpu]\n'
    return ([usage] + texts).join('\n')
}

// The pipeline's parameters, as the types that the schema gives them.
def settingsOf(pipeline) {
    def rules = sections([pipeline]).collectEntries { section -> section['properties'] }
    // Nextflow would pass over a misspelt parameter, and run with the default.
    def unknown = (givenByUser() - rules.keySet()).findAll { name -> !isOfSite(name) }
    if (unknown) {
        error("Unknown parameters of the pipeline ${pipeline}: ${unknown.join(', ')}. See --help")
    }
    def settings = rules.collectEntries { name, rule -> [name, typed(name, params[name], rule)] }
    if (!settings.input && !settings.samples) {
        error('Name a sample sheet with --input, or try -profile test')
    }
    if (workflow.containerEngine in ['apptainer', 'singularity'] && !settings.container) {
        error('Name the image, such as seqsluice.sif, with --container')
    }
    return settings + [input: settings.input ?: settings.samples]
}

def typed(name, value, rule) {
    def text = value.toString()
    def choices = rule.type == 'boolean' ? ['true', 'false'] : rule['enum']
    if (choices && text !in choices) {
        error("--${name} is '${text}', where one of ${choices.join(', ')} was expected")
    }
    if (rule.type == 'integer' && !(text.isInteger() && text.toInteger() >= rule.minimum)) {
        error("--${name} is '${text}', where a whole number from ${rule.minimum} was expected")
    }
    // That is what Nextflow makes of a flag whose value starts with a dash.
    if (rule.type == 'string' && text == 'true') {
        error("--${name} needs a value. Write one that starts with a dash as --${name}='-x'")
    }
    return rule.type == 'integer' ? text.toInteger() : rule.type == 'boolean' ? text.toBoolean() : value?.toString()
}

// The names on the command line and in its -params-file. Configs may set any others.
def givenByUser() {
    def words = nextflow.util.CmdLineHelper.splitter(workflow.commandLine ?: '')
    def path = words.dropWhile { word -> word != '-params-file' }[1]
    def flags = words.findResults { word -> word.find('^--([^=]+)') { _all, name -> name } }
    return flags + (path ? new org.yaml.snakeyaml.Yaml().load(file(path, glob: false).text).keySet() : [])
}

// Some sites' configs take parameters of their own, such as --project.
def isOfSite(name) {
    def configs = workflow.configFiles.findAll { config -> config.parent != workflow.projectDir }
    return configs.any { config -> name in config.text.findAll('\\w+') }
}
