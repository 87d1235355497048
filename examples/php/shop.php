<?php
// A shop that learns whether its orders are paid from Chasqui's order.reconciled alone.
// It needs only PHP 8 with PDO's SQLite driver. ../README.md shows how to try it.
declare(strict_types=1);

// With errors on display, PHP would answer 200 to an event that it has failed to store, and the event would be lost.
ini_set('display_errors', '0');

function setting(string $name): string
{
    return getenv($name) ?: throw new RuntimeException("set $name");
}

function database(): PDO
{
    // SHOP_DB has no default, because a file beside this script could be downloaded from the web server.
    $db = new PDO('sqlite:' . setting('SHOP_DB'), options: [PDO::ATTR_TIMEOUT => 10]);
    $db->exec('
        CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, version INTEGER NOT NULL, state TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS shipments (reference TEXT PRIMARY KEY)');
    return $db;
}

// The body must be the raw bytes. The timestamp keeps a captured request from being sent again later.
function is_signed(string $body): bool
{
    // Anyone could sign with an empty key.
    $key = base64_decode(preg_replace('/^whsec_/', '', setting('WEBHOOK_SECRET')), true)
        ?: throw new RuntimeException("WEBHOOK_SECRET must be the endpoint's whsec_ secret");
    $id = $_SERVER['HTTP_WEBHOOK_ID'] ?? '';
    $timestamp = $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
    if ($id === '' || !preg_match('/^[0-9]{1,12}$/D', $timestamp) || abs(time() - (int) $timestamp) > 300) {
        return false;
    }
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
    // There are several signatures while a secret is rotated. Comparing with === would leak ours through its timing.
    $given = explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '');
    return array_filter($given, fn ($signature) => hash_equals($expected, $signature)) !== [];
}

// Each version is the whole order, so the highest wins. The primary key of shipments lets it ship only once.
function settle(array $order, int $version): void
{
    $db = database();
    $db->beginTransaction();
    $db->prepare('INSERT INTO orders VALUES (?, ?, ?) ON CONFLICT (reference) DO UPDATE
        SET version = excluded.version, state = excluded.state WHERE excluded.version >= orders.version')
        ->execute([$order['reference'], $version, $order['state']]);
    $db->prepare("INSERT INTO shipments SELECT reference FROM orders
        WHERE reference = ? AND state IN ('paid', 'overpaid') ON CONFLICT DO NOTHING")->execute([$order['reference']]);
    $db->commit();
}

// Call this at checkout, and send the buyer to pay only once it has succeeded. It is safe to repeat.
function put_order(string $reference, int $amount, string $currency, array $checkouts = []): void
{
    $url = setting('CHASQUI_URL') . '/v1/orders/' . rawurlencode($reference);
    $answer = file_get_contents($url, context: stream_context_create(['http' => [
        'method' => 'PUT',
        'header' => ['Authorization: Bearer ' . setting('CHASQUI_KEY'), 'Content-Type: application/json'],
        'content' => json_encode(compact('amount', 'currency', 'checkouts'), JSON_THROW_ON_ERROR),
        'timeout' => 10,
        'ignore_errors' => true, // This keeps the body of a refusal, which names its cause.
    ]]));
    if (!isset(json_decode($answer ?: '', true)['state'])) {
        throw new RuntimeException('Chasqui did not take the order: ' . ($answer ?: 'it gave no answer'));
    }
}

function answer(int $status, ?array $content = null): void
{
    header('Content-Type: application/json', response_code: $status);
    exit($content ? json_encode($content) : '');
}

$route = $_SERVER['REQUEST_METHOD'] . ' ' . explode('?', $_SERVER['REQUEST_URI'])[0];
$body = file_get_contents('php://input');

if ($route === 'POST /webhooks') {
    if (!is_signed($body)) {
        answer(401);
    }
    $event = json_decode($body, true, flags: JSON_THROW_ON_ERROR);
    if ($event['type'] === 'order.reconciled' && isset($event['order'])) {
        settle($event['order'], $event['resource']['version']); // If this throws, the event comes again.
    }
    answer(204);
}
// This stands for your checkout, which takes the amount from the cart and never from the buyer.
if ($route === 'POST /orders') {
    try {
        put_order(...json_decode($body, true));
    } catch (Error) {
        answer(400, ['error' => 'an order needs a reference, an amount and a currency']);
    } catch (RuntimeException $failure) {
        answer(502, ['error' => $failure->getMessage()]);
    }
    answer(204);
}
if (str_starts_with($route, 'GET /orders/')) {
    $query = database()->prepare('SELECT state,
        (SELECT COUNT(*) FROM shipments WHERE reference = o.reference) AS shipments FROM orders o WHERE reference = ?');
    $query->execute([rawurldecode(substr($route, strlen('GET /orders/')))]);
    if ($order = $query->fetch(PDO::FETCH_ASSOC)) {
        answer(200, $order);
    }
}
answer(404);
