{% from "simulation_wipe.html" import wipe_script %}
{% from "zoom.html" import zoom_script %}
{{ wipe_script() }}
{{ zoom_script() }}
