<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ id }}</id>
  <title>{{ name }}</title>
  <updated>{{ updated|iso }}</updated>
  <link rel="self" href="{{ own_url }}"/>
  <generator>Backtrail</generator>
  {% for item in items %}
  <entry>
    <id>{{ item.id }}</id>
    <title>{{ item.title|truncate(200) }}</title>
    <link href="{{ item.url }}"/>
    <updated>{{ item.time|iso }}</updated>
    <author><name>{{ item.site }}</name></author>
    {% if item.html %}
    <content type="html">{{ item.html }}</content>
    {% else %}
    <summary>{{ item.title }}</summary>
    {% endif %}
  </entry>
  {% endfor %}
</feed>
