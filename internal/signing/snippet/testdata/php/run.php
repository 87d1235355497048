<?php
$verdicts = [];
foreach (json_decode(stream_get_contents(STDIN), true) as $trial) {
    require_once "f{$trial['format']}.php";
    $verify = "f{$trial['format']}\\verify_webhook";
    $verdicts[] = $verify($trial["secret"], array_map("base64_decode", $trial["headers"]), base64_decode($trial["body"]));
}
echo json_encode($verdicts);
