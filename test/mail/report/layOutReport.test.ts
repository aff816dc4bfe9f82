import { layOutReport, TABLE_MARK } from '../../../nodes/mail/report/layOutReport';
import { makeTable } from '../../../nodes/mail/report/table';

function tableOf(values: unknown[], hasTotal = false) {
	const rows = values.map((v) => ({ v }));
	return makeTable(rows, [...rows.keys()], [{ field: 'v', heading: 'V', hasTotal }]);
}

test('the noise of binary arithmetic is in no cell and no total', () => {
	const [{ texts, total }] = tableOf([19.99 * 3, 1.1 * 3, 100.1 - 100, 5], true).columns;
	expect([texts, total!.text]).toEqual([['59.97', '3.3', '0.1', '5'], '68.37']);
});

test('other long numbers keep their digits', () => {
	const values = [1 / 3, 1.0000001, 1234567890123.456, 9000000000000001, '3.3000000000000003'];
	expect(tableOf(values).columns[0].texts).toEqual(values.map(String));
});

test('in CSV, a negative amount gets no apostrophe, and a formula does', async () => {
	const table = tableOf(['-3,00 €', '-$5', '-2%', '-1+2', '-A1']);
	const { files } = await layOutReport(
		{ contentType: 'text/plain', content: '' },
		table,
		'csv',
		[],
	);
	const lines = (await files[0].read()).toString().split('\r\n');
	expect(lines.slice(1, -1)).toEqual(['"-3,00 €"', '"-$5"', '"-2%"', `"'-1+2"`, `"'-A1"`]);
});

test.each([`<!-- ${TABLE_MARK} -->`, `<p title="${TABLE_MARK}"></p>`])(
	'a place that shows nothing does not swallow the table (%#)',
	async (place) => {
		const content = `<html><body><p>Hi</p>${place}</body></html>`;
		const message = { contentType: 'text/html', content };
		const { body } = await layOutReport(message, tableOf(['Tea']), 'auto', []);
		expect(body.text).toMatch(/^Hi\s+V\s+-+\s+Tea\n$/);
		expect(body.content).toContain(`${place.replace(TABLE_MARK, '')}<div`);
	},
);
