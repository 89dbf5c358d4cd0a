<!-- Nextflow's jars, for a machine that reaches Maven Central and not Nextflow's own downloads. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seqsluice</groupId>
  <artifactId>nextflow-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>25.04.4</version>
      <exclusions>
        <!-- Only an HTTP client that the tests never start uses it. -->
        <exclusion>
          <groupId>io.seqera</groupId>
          <artifactId>lib-trace</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The strict parser, in the nearest version that could be had. -->
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nf-lang</artifactId>
      <version>25.04.0</version>
    </dependency>
  </dependencies>
</project>
