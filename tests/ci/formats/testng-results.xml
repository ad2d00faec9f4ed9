<?xml version="1.0" encoding="UTF-8"?>
<testng-results total="12" passed="4" failed="2" skipped="6">
  <suite started-at="2027-01-04T14:27:11Z" name="Command line suite" finished-at="2027-01-04T14:27:11Z" duration-ms="15">
    <groups>
    </groups>
    <test started-at="2027-01-04T14:27:11Z" name="Command line test" finished-at="2027-01-04T14:27:11Z" duration-ms="15">
      <class name="shop.CartTest">
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="3" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="totals()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="totals" finished-at="2027-01-04T14:27:11Z" duration-ms="1" status="SKIP">
          <exception class="java.lang.AssertionError">
            <message>
              <![CDATA[expected [2] but found [1]]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.AssertionError: expected [2] but found [1]
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.AssertionError -->
        </test-method> <!-- totals -->
        <test-method signature="totals()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="totals" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="SKIP">
          <exception class="java.lang.AssertionError">
            <message>
              <![CDATA[expected [2] but found [1]]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.AssertionError: expected [2] but found [1]
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.AssertionError -->
        </test-method> <!-- totals -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="totals()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="totals" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="FAIL">
          <exception class="java.lang.AssertionError">
            <message>
              <![CDATA[expected [2] but found [1]]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.AssertionError: expected [2] but found [1]
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.AssertionError -->
        </test-method> <!-- totals -->
        <test-method signature="adds()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="adds" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- adds -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="formats(java.lang.String, int)[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="formats" data-provider="rows" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="FAIL">
          <params>
            <param index="0">
              <value>
                <![CDATA[EUR]]>
              </value>
            </param>
            <param index="1">
              <value>
                <![CDATA[1]]>
              </value>
            </param>
          </params>
          <exception class="java.lang.AssertionError">
            <message>
              <![CDATA[null]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.AssertionError: null
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.AssertionError -->
        </test-method> <!-- formats -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="formats(java.lang.String, int)[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="formats" data-provider="rows" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
          <params>
            <param index="0">
              <value is-null="true"/>
            </param>
            <param index="1">
              <value>
                <![CDATA[3]]>
              </value>
            </param>
          </params>
        </test-method> <!-- formats -->
        <test-method signature="later()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="later" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="SKIP">
          <exception class="org.testng.SkipException">
            <message>
              <![CDATA[not today]]>
            </message>
            <full-stacktrace>
              <![CDATA[org.testng.SkipException: not today
]]>
            </full-stacktrace>
          </exception> <!-- org.testng.SkipException -->
        </test-method> <!-- later -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="formats(java.lang.String, int)[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="formats" data-provider="rows" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
          <params>
            <param index="0">
              <value>
                <![CDATA[JPY]]>
              </value>
            </param>
            <param index="1">
              <value>
                <![CDATA[2]]>
              </value>
            </param>
          </params>
        </test-method> <!-- formats -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
        <test-method signature="pays()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="pays" finished-at="2027-01-04T14:27:11Z" depends-on-methods="shop.CartTest.totals" duration-ms="0" status="SKIP">
          <exception class="java.lang.Throwable">
            <message>
              <![CDATA[Method CartTest.pays()[pri:0, instance:shop.CartTest@1753acfe] depends on not successfully finished methods]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.Throwable: Method CartTest.pays()[pri:0, instance:shop.CartTest@1753acfe] depends on not successfully finished methods
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.Throwable -->
        </test-method> <!-- pays -->
        <test-method signature="syncs()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="syncs" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- syncs -->
        <test-method signature="syncs()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="syncs" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="SKIP">
          <exception class="java.lang.IllegalStateException">
            <message>
              <![CDATA[peer timed out]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.IllegalStateException: peer timed out
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.IllegalStateException -->
        </test-method> <!-- syncs -->
        <test-method is-config="true" signature="open()[pri:0, instance:shop.CartTest@1753acfe]" started-at="2027-01-04T14:27:11Z" name="open" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="PASS">
        </test-method> <!-- open -->
      </class> <!-- shop.CartTest -->
      <class name="shop.DbTest">
        <test-method is-config="true" signature="connect()[pri:0, instance:shop.DbTest@20e2cbe0]" started-at="2027-01-04T14:27:11Z" name="connect" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="FAIL">
          <exception class="java.lang.IllegalStateException">
            <message>
              <![CDATA[no database]]>
            </message>
            <full-stacktrace>
              <![CDATA[java.lang.IllegalStateException: no database
]]>
            </full-stacktrace>
          </exception> <!-- java.lang.IllegalStateException -->
        </test-method> <!-- connect -->
        <test-method signature="saves()[pri:0, instance:shop.DbTest@20e2cbe0]" started-at="2027-01-04T14:27:11Z" name="saves" finished-at="2027-01-04T14:27:11Z" duration-ms="0" status="SKIP">
        </test-method> <!-- saves -->
      </class> <!-- shop.DbTest -->
    </test> <!-- Command line test -->
  </suite> <!-- Command line suite -->
</testng-results>
