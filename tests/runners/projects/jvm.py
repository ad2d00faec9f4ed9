"""The shop under Maven and Gradle, with JUnit 5. With TEST_JVM_OFFLINE=1, everything must be in ~/.m2 already."""

import os
from pathlib import Path

import pytest

from tests.runners.shop import Project

_OFFLINE = ["--offline"] if os.environ.get("TEST_JVM_OFFLINE") == "1" else []
_LIGHT = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
MVN, GRADLE = ["mvn", "-B", *_OFFLINE], ["gradle", *_OFFLINE]
TESTS = "src/test/java/shop"


class _IfAskedFor(list):
    """The programs that a project needs. Looking them up skips the test, unless the slow tests were asked for."""

    def __iter__(self):
        if os.environ.get("TEST_JVM") != "1":
            pytest.skip("Maven and Gradle take minutes; set TEST_JVM=1 to run them")
        return super().__iter__()


def java(body, package="shop"):
    return f"""
        package {package};

        import static org.junit.jupiter.api.Assertions.*;
        import static shop.Log.*;

        import org.junit.jupiter.api.*;
        import org.junit.jupiter.params.*;
        import org.junit.jupiter.params.provider.*;

        {body}
    """


def pom(name="shop", surefire="3.2.5", configuration="", jar="", more=""):
    return f"""
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>
          <properties><maven.compiler.release>17</maven.compiler.release><argLine>{_LIGHT}</argLine></properties>
          <dependencies><dependency>
            <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
          </dependency></dependencies>
          <build><plugins>
            <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
            <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
            <plugin>
              <artifactId>maven-jar-plugin</artifactId><version>3.4.1</version><configuration>{jar}</configuration>
            </plugin>
            <plugin>
              <artifactId>maven-surefire-plugin</artifactId><version>{surefire}</version>
              <configuration>{configuration}</configuration>
            </plugin>
          </plugins></build>
          {more}
        </project>
    """


BUILD_GRADLE = f"""
    allprojects {{
        apply plugin: 'java'
        repositories {{ mavenLocal(); mavenCentral() }}
        dependencies {{
            testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
            testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.11.4'
        }}
        test {{
            useJUnitPlatform()
            jvmArgs '{_LIGHT}'.split()
            // Each job stands for a new commit, unless CODE says otherwise.
            inputs.property 'code', System.getenv('CODE') ?: System.getenv('GITHUB_RUN_ID')
        }}
    }}
    tasks.register('late') {{
        dependsOn test
        doLast {{ assert System.getenv('FAULT') != 'late' }}
    }}
"""

LOG = """
    package shop;

    import java.nio.file.*;
    import java.util.*;

    public class Log {
        /** Returns how often the name has been logged. */
        public static int log(String name) throws Exception {
            Path log = Path.of(System.getenv("LOG"));
            Files.writeString(log, name + "\\n", StandardOpenOption.APPEND);
            return Collections.frequency(Files.readAllLines(log), name);
        }

        static String step(String name) throws Exception {
            String[] script = System.getenv("SCRIPT").split(",");
            return script[Math.min(log(name), script.length) - 1];
        }
    }
"""

_SOURCES = {
    f"{TESTS}/Log.java": LOG,
    f"{TESTS}/CartTest.java": java("""
        @TestMethodOrder(MethodOrderer.MethodName.class)
        class CartTest {
            static boolean prepared;

            @Test void prepares() throws Exception { log("prepares"); prepared = true; }

            @Test void syncs() throws Exception {
                String step = step("syncs");
                if (step.equals("crash")) Runtime.getRuntime().halt(1);
                if (step.equals("other") || step.equals("needy") && !prepared) throw new IllegalStateException();
                assertEquals(4, switch (step) {
                    case "flake" -> 3;
                    case "broken" -> 7;
                    case "polluted" -> prepared ? 8 : 4;
                    default -> 4;
                });
            }

            @Test void syncsTwice() throws Exception { log("syncs twice"); }

            @Test void totals() throws Exception { log("totals"); assertNotEquals("later", System.getenv("FAULT")); }
        }
    """),
    f"{TESTS}/PayTest.java": java('class PayTest { @Test void pays() throws Exception { log("pays"); } }'),
}
_FAULTS = {
    "load": {
        f"{TESTS}/PayTest.java": java('class PayTest { static int a = Integer.parseInt(""); @Test void pays() {} }')
    },
    "namesake": {
        "src/test/java/old/shop/CartTest.java": java(
            'class CartTest { @Test void syncs() throws Exception { log("namesake"); fail(); } }', "old.shop"
        )
    },
}

PROJECTS = {
    "maven": Project(
        needs=_IfAskedFor(["mvn"]),
        command=[*MVN, "package"],
        bail=["-Dsurefire.skipAfterFailureCount=1"],
        typed="syncs",
        files=_SOURCES | {"pom.xml": pom()},
        faults=_FAULTS | {"late": {"pom.xml": pom(jar="<archive><manifestFile>missing</manifestFile></archive>")}},
        reports="**/target/surefire-reports",
        environ={"MAVEN_OPTS": _LIGHT},
    ),
    "gradle": Project(
        needs=_IfAskedFor(["gradle"]),
        command=[*GRADLE, "late", "test"],
        bail=["--fail-fast"],
        typed="syncs()",
        files=_SOURCES
        | {
            "settings.gradle": "",
            "build.gradle": BUILD_GRADLE,
            "gradle.properties": f"org.gradle.daemon.idletimeout=30000\norg.gradle.jvmargs={_LIGHT}\n",
        },
        faults=_FAULTS,
        reports="**/build/test-results",
        environ={"GRADLE_USER_HOME": str(Path(__file__).parents[3] / ".venv/gradle-home"), "JAVA_OPTS": _LIGHT},
    ),
}
