<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>Backtrail</ShortName>
  <Description>Search what you have read</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image type="image/svg+xml">{{ origin }}/static/icon.svg</Image>
  <Url type="text/html" method="get" template="{{ origin }}/?q={searchTerms}"/>
</OpenSearchDescription>
