rule profile:
    input:
        reads=lambda wildcards: files_of(wildcards.sample),
        references=SOUGHT,
        blacklist=optional("blacklist"),
        labels=optional("labels"),
        taxonomy=optional("taxonomy"),
    output:
        members=f"<results>/profiles/{{sample}}.{PROFILE_SUFFIX}",
        metrics="<results>/metrics/{sample}.profile.metrics.json",
    log:
        "<logs>/{sample}.profile.log",
    threads: threads_of("profile")
    resources:
        **needs("profile", "references"),
    params:
        name=lambda wildcards: SAMPLES[wildcards.sample]["name"],
        files=file_options("blacklist", "labels", "taxonomy"),
        running=running,
        extra=text(SETTINGS["profile_args"]),
    shell:
        "ddl-search {input.references:q} {input.reads:q} --profile --per all --name={params.name:q}"
        " {params.files} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.members:q} 2>{log:q}"


rule gather_profiles:
    input:
        [f"<results>/profiles/{id}.tsv" for id in PROFILED],
    output:
        "<results>/profiles.tsv",
    log:
        "<logs>/gather_profiles.log",
    localrule: True
    params:
        # Snakemake does not notice a change in the order of the inputs alone.
        order=PROFILED,
    shell:
        "awk 'NR == 1 || FNR > 1' {input:q} >{output:q} 2>{log:q}"


rule screen:
    input:
        reads=lambda wildcards: files_of(wildcards.sample),
        references=SOUGHT,
        blacklist=optional("blacklist"),
        labels=optional("labels"),
    output:
        members="<results>/screen/{sample}.tsv",
        metrics="<results>/metrics/{sample}.screen.metrics.json",
    log:
        "<logs>/{sample}.screen.log",
    threads: threads_of("profile")
    resources:
        **needs("profile", "references"),
    params:
        name=lambda wildcards: SAMPLES[wildcards.sample]["name"],
        files=file_options("blacklist", "labels"),
        running=running,
        extra=text(SETTINGS["screen_args"]),
    shell:
        "ddl-search {input.references:q} {input.reads:q} --screen --per all --name={params.name:q}"
        " {params.files} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.members:q} 2>{log:q}"
