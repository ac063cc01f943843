# A Rack application whose page has three parts: plain Ruby, a template, and a library in C.
require 'erb'
require 'zlib'

class Shop
  TEMPLATE = ERB.new('<% prices.each do |price| %><li><%= price %></li><% end %>')
  CATALOGUE = Random.new(1).bytes(20_000).unpack1('H*')

  def price
    (1..2000).map { |item| (1..20).sum { |part| item * part % 7 } }
  end

  def render(prices)
    Array.new(3) { TEMPLATE.result(binding) }.last
  end

  def pack
    Zlib.deflate(CATALOGUE)
  end

  def call(_request)
    page = render(price)
    [200, { 'x-size' => pack.size.to_s }, [page]]
  end
end

run Shop.new
